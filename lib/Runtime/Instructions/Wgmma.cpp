#include "Instructions/Form.h"

void mgpu::rt::addWgmma(Decoders &) {}
