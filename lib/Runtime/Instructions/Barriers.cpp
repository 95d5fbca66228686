#include "Instructions/Form.h"

void mgpu::rt::addBarriers(Decoders &) {}
