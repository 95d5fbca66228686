// RUN: %check

// CAP1: a block has at most 227 KiB of shared memory.

// [one-more] One byte too many.
// [at-limit] Accepted: exactly 232,448 bytes.
// [with-barrier] A barrier takes room too.
func.func @main() {
  [one-more] // expected-error @below {{resource-limit [CAP1]: the launch needs 232449 bytes of shared memory in a block}}
  [with-barrier] // expected-error @below {{resource-limit [CAP1]: the launch needs 232456 bytes of shared memory in a block}}
  mgpu.launch {
    [one-more] %s = mgpu.smem.alloc "s" : !mgpu.smem<232449xi8>
    [at-limit, with-barrier] %s = mgpu.smem.alloc "s" : !mgpu.smem<232448xi8>
    [with-barrier] %ready = mgpu.mbarrier.alloc "ready" arrivals 1
  }
  return
}

// -----

// Nested scopes add up.
func.func @main() {
  // expected-error @below {{resource-limit [CAP1]: the launch needs 262144 bytes of shared memory in a block}}
  mgpu.launch {
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<131072xi8>
      mgpu.scope {
        %t = mgpu.smem.alloc "t" : !mgpu.smem<131072xi8>
      }
    }
  }
  return
}

// -----

// Accepted: scopes in sequence share their bytes.
func.func @main() {
  mgpu.launch {
    mgpu.scope {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<131072xi8>
    }
    mgpu.scope {
      %t = mgpu.smem.alloc "t" : !mgpu.smem<131072xi8>
    }
  }
  return
}

// -----

// [faulty] Members of one group of a union add up.
// [accepted] Its groups overlay each other.
func.func @main() {
  [faulty] // expected-error @below {{resource-limit [CAP1]: the launch needs 262144 bytes of shared memory in a block}}
  mgpu.launch {
    %u = mgpu.smem.union
    %s = mgpu.smem.alloc "s" in %u group 0 : !mgpu.smem<131072xi8>
    [faulty] %t = mgpu.smem.alloc "t" in %u group 0 : !mgpu.smem<131072xi8>
    [accepted] %t = mgpu.smem.alloc "t" in %u group 1 : !mgpu.smem<131072xi8>
  }
  return
}
