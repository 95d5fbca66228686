#include "Instructions/Form.h"

void mgpu::rt::addWarpMatrices(Decoders &) {}
