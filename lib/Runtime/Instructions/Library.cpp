#include "Instructions/Form.h"

void mgpu::rt::addLibrary(Decoders &) {}
