#include "Instructions/Form.h"

void mgpu::rt::addArithmetic(Decoders &) {}
