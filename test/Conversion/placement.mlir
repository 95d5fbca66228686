// Where allocations lie in shared memory. The last argument of an allocation is
// its address, and a launch gives the total after its register count.
//
// RUN: %calls | FileCheck %s

// The strictest alignment goes first, which leaves the least padding.
// CHECK: mgpui_mbarrier_alloc("raw", 3, 0, 0, 2560, 0)
// CHECK: mgpui_smem_alloc("odd", 1, [3], 1, null, 0, 0, 2176, 4)
// CHECK: mgpui_smem_alloc("narrow", 13, [4, 4], 2, null, 0, 32, 2048, 16)
// CHECK: mgpui_smem_alloc("wide", 13, [8, 128], 2, [8, 64], 2, 128, 0, 16)
// CHECK: mgpui_smem_alloc("plain", 15, [64], 1, null, 0, 0, 2304, 32)
// CHECK-LABEL: @alignment
// CHECK: mgpui_launch({{.*}}, 0, 2584, null, 0, [1, 1, 1], 0, null, 0)
func.func @alignment() {
  mgpu.launch {
    %raw = mgpu.mbarrier.alloc "raw" count 3
    %odd = mgpu.smem.alloc "odd" : !mgpu.smem<3xi4>
    %narrow = mgpu.smem.alloc "narrow" swizzle 32 : !mgpu.smem<4x4xf16>
    %wide = mgpu.smem.alloc "wide" tiling [8, 64] swizzle 128 : !mgpu.smem<8x128xf16>
    %plain = mgpu.smem.alloc "plain" : !mgpu.smem<64xf32>
  }
  return
}

// -----

// Siblings share bytes, above even the later allocations of their parent.
// Managed barriers share with nothing.
// CHECK: mgpui_smem_alloc("first", {{.*}}, 128, {{[0-9]+}})
// CHECK: mgpui_mbarrier_alloc("managed", 2, 1, 3, 648, 0)
// CHECK: mgpui_smem_alloc("nested", {{.*}}, 384, {{[0-9]+}})
// CHECK: mgpui_smem_alloc("sibling", {{.*}}, 128, {{[0-9]+}})
// CHECK: mgpui_mbarrier_alloc("other", 1, 1, 1, 664, 0)
// CHECK: mgpui_smem_alloc("parent", {{.*}}, 0, {{[0-9]+}})
// CHECK-LABEL: @scopes
// CHECK: mgpui_launch({{.*}}, 0, 672, null, 0, [1, 1, 1], 0, null, 0)
func.func @scopes(%p: i1) {
  mgpu.launch {
    mgpu.scope {
      %first = mgpu.smem.alloc "first" : !mgpu.smem<256xi8>
      %managed = mgpu.mbarrier.alloc "managed" count 2 arrivals 3
      mgpu.scope {
        %nested = mgpu.smem.alloc "nested" : !mgpu.smem<257xi8>
      }
    }
    scf.if %p {
      mgpu.scope {
        %sibling = mgpu.smem.alloc "sibling" : !mgpu.smem<16xi8>
        %other = mgpu.mbarrier.alloc "other" arrivals 1
      }
    }
    %parent = mgpu.smem.alloc "parent" : !mgpu.smem<100xi8>
  }
  return
}

// -----

// CHECK: mgpui_smem_alloc("q", {{.*}}, 0, {{[0-9]+}})
// CHECK: mgpui_smem_alloc("o", {{.*}}, 0, {{[0-9]+}})
// CHECK: mgpui_smem_alloc("k", {{.*}}, 512, {{[0-9]+}})
// CHECK: mgpui_smem_alloc("after", {{.*}}, 640, {{[0-9]+}})
// CHECK-LABEL: @unions
// CHECK: mgpui_launch({{.*}}, 0, 641, null, 0, [1, 1, 1], 0, null, 0)
func.func @unions() {
  mgpu.launch {
    %u = mgpu.smem.union
    %q = mgpu.smem.alloc "q" in %u group 0 : !mgpu.smem<200xi8>
    %o = mgpu.smem.alloc "o" in %u group 7 : !mgpu.smem<400xi8>
    %k = mgpu.smem.alloc "k" swizzle 64 in %u group 0 : !mgpu.smem<64xi8>
    %after = mgpu.smem.alloc "after" : !mgpu.smem<1xi8>
  }
  return
}

// -----

// Placed allocations stay put, even when they overlap; the rest go above them.
// CHECK: mgpui_smem_alloc("free", {{.*}}, 1152, {{[0-9]+}})
// CHECK: mgpui_smem_alloc("placed", {{.*}}, 1000, {{[0-9]+}})
// CHECK: mgpui_mbarrier_alloc("barrier", 2, 0, 0, 1016, 0)
// CHECK-LABEL: @addresses
// CHECK: mgpui_launch({{.*}}, 0, 1156, null, 0, [1, 1, 1], 0, null, 0)
func.func @addresses() {
  mgpu.launch {
    %free = mgpu.smem.alloc "free" : !mgpu.smem<1xf32>
    %placed = mgpu.smem.alloc "placed" at 1000 : !mgpu.smem<6xf32>
    %barrier = mgpu.mbarrier.alloc "barrier" count 2 at 1016
  }
  return
}
