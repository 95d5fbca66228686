#include "Instructions/Form.h"

void mgpu::rt::addExchanges(Decoders &) {}
