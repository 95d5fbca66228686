#include "Instructions/Form.h"

[[gnu::weak]] void mgpu::rt::addTensorMapFunctions(Decoders &) {}
