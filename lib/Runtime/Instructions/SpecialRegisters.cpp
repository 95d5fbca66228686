#include "Instructions/Form.h"

void mgpu::rt::addSpecialRegisters(Decoders &) {}
