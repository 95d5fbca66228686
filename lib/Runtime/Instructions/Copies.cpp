#include "Instructions/Form.h"

void mgpu::rt::addCopies(Decoders &) {}
