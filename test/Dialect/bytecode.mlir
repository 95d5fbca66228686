// Bytecode from before the dialect had a version still opens, and prints as it
// did then. mgpu 0.1.0 wrote the inputs, so never write them again.
//
// RUN: mgpu-opt %S/Inputs/version0-hopper.mlirbc | diff %S/Inputs/version0-hopper.mlir -
// RUN: mgpu-opt %S/Inputs/version0-blackwell.mlirbc | diff %S/Inputs/version0-blackwell.mlir -
