// Every part runs, and the worst verdict gives the exit status.
//
// RUN: %exits 2 mgpu-opt %s --interpret --split-input-file | FileCheck %s
// RUN: %exits 3 mgpu-opt %s --interpret --split-input-file --severity=assertion=warning
// RUN: %check

// CHECK: {{^}}incomplete:
func.func @main() {
  // expected-warning @below {{unsupported [RUN3]}}
  mgpu.barrier.sync
  return
}

// -----

// CHECK: {{:[0-9]+}}:3: error: assertion
// CHECK: {{^}}failed:
func.func @main() {
  %false = arith.constant false
  // expected-error @below {{assertion [RUN1]}}
  mgpu.assert %false, "no"
  return
}

// -----

// CHECK: {{^}}verified:
func.func @main() {
  mgpu.launch {}
  return
}
