#include "Instructions/Form.h"

void mgpu::rt::addTcgen05(Decoders &) {}
