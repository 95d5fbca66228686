#include "Instructions/Form.h"

void mgpu::rt::addAccesses(Decoders &) {}
