// One case for each error of the verifiers.
//
// RUN: mgpu-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a ref cannot hold elements of type 'i7'}}
func.func private @odd_width(!mgpu.gmem<4xi7>)

// -----

// expected-error @below {{a ref cannot hold elements of type 'si8'}}
func.func private @signed(!mgpu.smem<4xsi8>)

// -----

// expected-error @below {{a ref has at most 8 dimensions, found 9}}
func.func private @rank(!mgpu.gmem<1x1x1x1x1x1x1x1x1xf32>)

// -----

// expected-error @below {{a ref type has at most 68719476736 elements}}
func.func private @too_large(!mgpu.gmem<68719476737xf32>)

// -----

// expected-error @below {{a ref type has at most 68719476736 elements}}
func.func private @size_overflows(!mgpu.smem<4294967296x4294967296xf32>)

// -----

// expected-error @below {{sizes must be static and positive}}
func.func private @dynamic_smem(!mgpu.smem<?xf32>)

// -----

// expected-error @below {{sizes must be static and positive}}
func.func private @empty_regs(!mgpu.regs<64x0xf32>)

// -----

// expected-error @below {{registers hold a matrix, found rank 1}}
func.func private @regs_rank(!mgpu.regs<64xf32>)

// -----

// expected-error @below {{'mgpu.name' must be a string}}
func.func @argument_name(%g: memref<4xf32> {mgpu.name = 1}) {
  return
}

// -----

func.func @alloc_name() {
  // expected-error @below {{'mgpu.name' must be a string}}
  %0 = memref.alloc() {mgpu.name} : memref<8x8xf32>
  return
}

// -----

func.func @grid_rank(%i: index) {
  // expected-error @below {{takes at most 3 grid sizes, found 4}}
  mgpu.launch grid(%i, %i, %i, %i) {}
  return
}

// -----

func.func @no_warpgroups() {
  // expected-error @below {{'warpgroups' failed to satisfy constraint}}
  mgpu.launch warpgroups(0) {}
  return
}

// -----

func.func @no_registers() {
  // expected-error @below {{'registers' failed to satisfy constraint}}
  mgpu.launch registers(0) {}
  return
}

// -----

func.func @nested_launch() {
  mgpu.launch {
    // expected-error @below {{cannot be nested in another launch}}
    mgpu.launch {}
  }
  return
}

// -----

func.func @nested_warps() {
  mgpu.warps {
    // expected-error @below {{cannot be nested in another warp region}}
    mgpu.warps {}
  }
  return
}

// -----

func.func @launch_arguments() {
  // expected-error @below {{takes a region without arguments}}
  mgpu.launch {
  ^bb0(%0: index):
    mgpu.yield
  }
  return
}

// -----

func.func @warps_arguments() {
  // expected-error @below {{takes a region without arguments}}
  mgpu.warps {
  ^bb0(%0: index):
    mgpu.yield
  }
  return
}

// -----

func.func @scope_arguments() {
  // expected-error @below {{takes a region without arguments}}
  mgpu.scope {
  ^bb0(%0: index):
    mgpu.yield
  }
  return
}

// -----

func.func @yield_types(%i: index) {
  %0 = mgpu.scope -> f32 {
    // expected-error @below {{must yield the result types of its parent}}
    mgpu.yield %i : index
  }
  return
}

// -----

func.func @ref_leaves_scope(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{scalar or statically shaped tensor}}
  %0 = mgpu.scope -> !mgpu.smem<4x8xf32> {
    mgpu.yield %s : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @alloc_in_branch(%p: i1) {
  mgpu.launch {
    scf.if %p {
      // expected-error @below {{expects parent op to be one of}}
      %0 = mgpu.smem.alloc "a" : !mgpu.smem<4x8xf32>
    }
  }
  return
}

// -----

func.func @alloc_outside_launch() {
  mgpu.scope {
    // expected-error @below {{must be inside the region of an 'mgpu.launch'}}
    %0 = mgpu.smem.alloc "a" : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @union_outside_launch() {
  mgpu.scope {
    // expected-error @below {{must be inside the region of an 'mgpu.launch'}}
    %0 = mgpu.smem.union
  }
  return
}

// -----

func.func @alloc_in_warps() {
  mgpu.launch {
    mgpu.warps {
      mgpu.scope {
        // expected-error @below {{cannot be inside a warp region}}
        %0 = mgpu.mbarrier.alloc "a"
      }
    }
  }
  return
}

// -----

func.func @tiling_rank() {
  mgpu.launch {
    // expected-error @below {{tiles 3 dimensions of 2}}
    %0 = mgpu.smem.alloc "a" tiling [1, 1, 1] : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @ragged_tiling() {
  mgpu.launch {
    // expected-error @below {{tile size 3 does not divide 8}}
    %0 = mgpu.smem.alloc "a" tiling [3] : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @zero_tile() {
  mgpu.launch {
    // expected-error @below {{tile size 0 does not divide 4}}
    %0 = mgpu.smem.alloc "a" tiling [0, 8] : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @swizzle() {
  mgpu.launch {
    // expected-error @below {{swizzle must be 32, 64 or 128 bytes, found 16}}
    %0 = mgpu.smem.alloc "a" swizzle 16 : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @group_alone() {
  mgpu.launch {
    // expected-error @below {{takes 'in' and 'group' together}}
    %0 = mgpu.smem.alloc "a" {group = 0} : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @element_address() {
  mgpu.launch {
    // expected-error @below {{address must be a multiple of 4, found 2}}
    %0 = mgpu.smem.alloc "a" at 2 : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @swizzled_address() {
  mgpu.launch {
    // expected-error @below {{address must be a multiple of 64, found 32}}
    %0 = mgpu.smem.alloc "a" swizzle 64 at 32 : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @far_address() {
  mgpu.launch {
    // expected-error @below {{address must be at most 4294967296, found 4294967300}}
    %0 = mgpu.smem.alloc "a" at 4294967300 : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @negative_address() {
  mgpu.launch {
    // expected-error @below {{'address' failed to satisfy constraint}}
    %0 = mgpu.smem.alloc "a" at -4 : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @union_of_outer_scope() {
  mgpu.launch {
    %0 = mgpu.smem.union
    mgpu.scope {
      // expected-error @below {{must be in the same scope as its union}}
      %1 = mgpu.smem.alloc "a" in %0 group 0 : !mgpu.smem<4x8xf32>
    }
  }
  return
}

// -----

func.func @placed_member() {
  mgpu.launch {
    %0 = mgpu.smem.union
    // expected-error @below {{cannot have both a union and an address}}
    %1 = mgpu.smem.alloc "a" in %0 group 0 at 0 : !mgpu.smem<4x8xf32>
  }
  return
}

// -----

func.func @selected_union(%p: i1) {
  mgpu.launch {
    // expected-error @below {{can be used only by 'mgpu.smem.alloc'}}
    %0 = mgpu.smem.union
    %1 = arith.select %p, %0, %0 : !mgpu.union
  }
  return
}

// -----

func.func @placed_managed_barrier() {
  mgpu.launch {
    // expected-error @below {{cannot place managed barriers}}
    %0 = mgpu.mbarrier.alloc "a" arrivals 1 at 0
  }
  return
}

// -----

func.func @no_barriers() {
  mgpu.launch {
    // expected-error @below {{'count' failed to satisfy constraint}}
    %0 = mgpu.mbarrier.alloc "a" count 0
  }
  return
}

// -----

func.func @barrier_count() {
  mgpu.launch {
    // expected-error @below {{count must be at most 4294967296, found 4294967297}}
    %0 = mgpu.mbarrier.alloc "a" count 4294967297
  }
  return
}

// -----

func.func @barrier_address() {
  mgpu.launch {
    // expected-error @below {{address must be at most 4294967296, found 4294967304}}
    %0 = mgpu.mbarrier.alloc "a" at 4294967304
  }
  return
}

// -----

func.func @selected_registers(%p: i1, %r: !mgpu.regs<4x4xf32>) {
  // expected-error @below {{registers cannot be passed to 'arith.select'}}
  %0 = mgpu.regs.alloc "a" : !mgpu.regs<4x4xf32>
  %1 = arith.select %p, %0, %r : !mgpu.regs<4x4xf32>
  return
}

// -----

func.func @slice_indices(%s: !mgpu.smem<4x8xf32>, %i: index) {
  // expected-error @below {{has 3 indices for a ref of rank 2}}
  %0 = mgpu.slice %s[%i, %i, %i] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @slice_rank(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{takes a box of rank 3 from a ref of rank 2}}
  %0 = mgpu.slice %s : !mgpu.smem<4x8xf32> -> !mgpu.smem<1x4x8xf32>
  return
}

// -----

func.func @slice_space(%g: memref<8x8xf32>) {
  // expected-error @below {{cannot change the memory space}}
  %0 = mgpu.slice %g : memref<8x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @slice_elements(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  %0 = mgpu.slice %s : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf16>
  return
}

// -----

func.func @slice_sizes(%g: memref<8x8xf32>) {
  // expected-error @below {{needs 1 dynamic sizes, found 0}}
  %0 = mgpu.slice %g : memref<8x8xf32> -> !mgpu.gmem<?xf32>
  return
}

// -----

func.func @step_count(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{needs a positive step for each result dimension}}
  %0 = mgpu.slice %s steps [1] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @zero_step(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{needs a positive step for each result dimension}}
  %0 = mgpu.slice %s steps [1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @short_permutation(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{needs a permutation of 2 dimensions}}
  %0 = mgpu.transpose %s [0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @repeated_dimension(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{needs a permutation of 2 dimensions}}
  %0 = mgpu.transpose %s [0, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @negative_dimension(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{needs a permutation of 2 dimensions}}
  %0 = mgpu.transpose %s [-1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @missing_dimension(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{needs a permutation of 2 dimensions}}
  %0 = mgpu.transpose %s [0, 2] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @transposed_shape(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{result shape is not the permuted source shape}}
  %0 = mgpu.transpose %s [1, 0] : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @transpose_space(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{cannot change the memory space}}
  %0 = mgpu.transpose %s [0, 1] : !mgpu.smem<4x8xf32> -> !mgpu.gmem<4x8xf32>
  return
}

// -----

func.func @reshape_count(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{turns 32 elements into 16}}
  %0 = mgpu.reshape %s : !mgpu.smem<4x8xf32> -> !mgpu.smem<16xf32>
  return
}

// -----

func.func @reshape_elements(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  %0 = mgpu.reshape %s : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf16>
  return
}

// -----

func.func @reshape_sizes(%s: !mgpu.smem<4x8xf32>, %i: index) {
  // expected-error @below {{needs 0 dynamic sizes, found 1}}
  %0 = mgpu.reshape %s sizes(%i) : !mgpu.smem<4x8xf32> -> !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @load_elements(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  %0 = mgpu.load %s : !mgpu.smem<4x8xf32> -> f16
  return
}

// -----

func.func @load_rank(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{takes a box of rank 3 from a ref of rank 2}}
  %0 = mgpu.load %s : !mgpu.smem<4x8xf32> -> tensor<1x1x1xf32>
  return
}

// -----

func.func @dynamic_tile(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{scalar or statically shaped tensor}}
  %0 = mgpu.load %s : !mgpu.smem<4x8xf32> -> tensor<?xf32>
  return
}

// -----

func.func @unsigned_tile(%n: memref<8xi32>) {
  // expected-error @below {{scalar or statically shaped tensor}}
  %0 = mgpu.load %n : memref<8xi32> -> ui32
  return
}

// -----

func.func @test_parity_and_phase(%b: !mgpu.mbarrier, %i: index) {
  // expected-error @below {{takes a parity or a phase, not both}}
  %0 = mgpu.mbarrier.test %b parity %i phase %i
  return
}

// -----

func.func @mask_shape(%s: !mgpu.smem<4x8xf32>, %m: tensor<2xi1>) {
  // expected-error @below {{the mask has the tile's shape}}
  %0 = "mgpu.load"(%s, %m) <{operandSegmentSizes = array<i32: 1, 0, 1>}> : (!mgpu.smem<4x8xf32>, tensor<2xi1>) -> tensor<4xf32>
  return
}

// -----

func.func @store_indices(%s: !mgpu.smem<4x8xf32>, %i: index, %f: f32) {
  // expected-error @below {{has 3 indices for a ref of rank 2}}
  mgpu.store %f to %s[%i, %i, %i] : f32 to !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @wait_parity_and_phase(%b: !mgpu.mbarrier, %i: index) {
  // expected-error @below {{takes a parity or a phase, not both}}
  mgpu.mbarrier.wait %b parity %i phase %i
  return
}

// -----

func.func @tma_load_elements(%g: memref<8x8xf32>, %h: !mgpu.smem<4x8xf16>, %b: !mgpu.mbarrier) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  mgpu.tma.load %g to %h signal %b : memref<8x8xf32> to !mgpu.smem<4x8xf16>
  return
}

// -----

func.func @integer_nan_fill(%b: !mgpu.mbarrier, %n: memref<8xi32>, %w: !mgpu.smem<8xi32>) {
  // expected-error @below {{can fill only floating-point elements with NaN}}
  mgpu.tma.load %n to %w signal %b nan_fill : memref<8xi32> to !mgpu.smem<8xi32>
  return
}

// -----

func.func @tma_store_indices(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %i: index) {
  // expected-error @below {{has 3 indices for a ref of rank 2}}
  mgpu.tma.store %s to %g[%i, %i, %i] : !mgpu.smem<4x8xf32> to memref<8x8xf32>
  return
}

// -----

func.func @bulk_load_indices(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>, %b: !mgpu.mbarrier, %i: index) {
  // expected-error @below {{has 3 indices for a ref of rank 2}}
  mgpu.bulk.load %g[%i, %i, %i] to %s signal %b : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @bulk_store_elements(%g: memref<8x8xf32>, %h: !mgpu.smem<4x8xf16>) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  mgpu.bulk.store %h to %g : !mgpu.smem<4x8xf16> to memref<8x8xf32>
  return
}

// -----

func.func @copy_within_smem(%s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{must be global memory ref}}
  mgpu.cp_async %s to %s : !mgpu.smem<4x8xf32> to !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @cp_async_elements(%g: memref<8x8xf32>, %h: !mgpu.smem<4x8xf16>) {
  // expected-error @below {{element types differ: 'f32' and 'f16'}}
  mgpu.cp_async %g to %h : memref<8x8xf32> to !mgpu.smem<4x8xf16>
  return
}

// -----

func.func @chunk(%g: memref<8x8xf32>, %s: !mgpu.smem<4x8xf32>) {
  // expected-error @below {{chunk must be 4, 8 or 16 bytes, found 2}}
  mgpu.cp_async %g to %s chunk 2 : memref<8x8xf32> to !mgpu.smem<4x8xf32>
  return
}

// -----

func.func @empty_box(%g: memref<8x8xf32>) {
  // expected-error @below {{box: sizes must be static and positive}}
  mgpu.tma.prefetch %g box [0] : memref<8x8xf32>
  return
}

// -----

func.func @box_rank(%g: memref<8x8xf32>) {
  // expected-error @below {{takes a box of rank 3 from a ref of rank 2}}
  mgpu.tma.prefetch %g box [1, 1, 1] : memref<8x8xf32>
  return
}

// -----

func.func @negative_pending() {
  // expected-error @below {{'pending' failed to satisfy constraint}}
  mgpu.bulk.wait -1
  return
}

// -----

func.func @wgmma_rank(%w: !mgpu.smem<8xi32>, %r: !mgpu.regs<4x4xf32>, %q: !mgpu.smem<8x4xf32>) {
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  mgpu.wgmma %w, %q into %r : !mgpu.smem<8xi32>, !mgpu.smem<8x4xf32> into !mgpu.regs<4x4xf32>
  return
}

// -----

func.func @wgmma_depth(%r: !mgpu.regs<4x4xf32>, %q: !mgpu.smem<8x4xf32>) {
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  mgpu.wgmma %r, %q into %r : !mgpu.regs<4x4xf32>, !mgpu.smem<8x4xf32> into !mgpu.regs<4x4xf32>
  return
}

// -----

func.func @wgmma_rows(%s: !mgpu.smem<4x8xf32>, %r: !mgpu.regs<4x4xf32>, %q: !mgpu.smem<8x4xf32>) {
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  mgpu.wgmma %q, %s into %r : !mgpu.smem<8x4xf32>, !mgpu.smem<4x8xf32> into !mgpu.regs<4x4xf32>
  return
}

// -----

func.func @wgmma_columns(%s: !mgpu.smem<4x8xf32>, %r: !mgpu.regs<4x4xf32>) {
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  mgpu.wgmma %r, %s into %r : !mgpu.regs<4x4xf32>, !mgpu.smem<4x8xf32> into !mgpu.regs<4x4xf32>
  return
}

// -----

func.func @wgmma_mix(%s: !mgpu.smem<4x8xf32>, %q: !mgpu.smem<8x4xf32>, %k: !mgpu.regs<4x4xi32>) {
  // expected-error @below {{cannot mix integer and floating-point matrices}}
  mgpu.wgmma %s, %q into %k : !mgpu.smem<4x8xf32>, !mgpu.smem<8x4xf32> into !mgpu.regs<4x4xi32>
  return
}

// -----

func.func @float_satfinite(%s: !mgpu.smem<4x8xf32>, %r: !mgpu.regs<4x4xf32>, %q: !mgpu.smem<8x4xf32>) {
  // expected-error @below {{takes 'satfinite' only with integers}}
  mgpu.wgmma %s, %q into %r satfinite : !mgpu.smem<4x8xf32>, !mgpu.smem<8x4xf32> into !mgpu.regs<4x4xf32>
  return
}

// -----

func.func @placeholders(%i: index) {
  // expected-error @below {{has 2 placeholders for 1 values}}
  mgpu.print "{} {}", %i : index
  return
}

// -----

func.func @near_integers(%i: index) {
  // expected-error @below {{compares floating-point tiles}}
  mgpu.expect_near %i, %i : index
  return
}

// -----

func.func @negative_tolerance(%f: f32) {
  // expected-error @below {{needs tolerances of at least zero}}
  mgpu.expect_near %f, %f atol -1.0 : f32
  return
}

// -----

func.func @nan_tolerance(%f: f32) {
  // expected-error @below {{needs tolerances of at least zero}}
  mgpu.expect_near %f, %f rtol 0x7FF8000000000000 : f32
  return
}

// -----

func.func @red_type(%v: f16, %g: memref<4xf32>) {
  // expected-error @below {{element types differ}}
  mgpu.red add %v to %g : f16 to memref<4xf32>
  return
}

// -----

func.func @red_to_registers(%v: f32, %r: !mgpu.regs<64x64xf32>) {
  // expected-error @below {{must be global or shared memory ref}}
  mgpu.red add %v to %r : f32 to !mgpu.regs<64x64xf32>
  return
}

// -----

func.func @register_steps(%r: !mgpu.regs<64x64xf32>) {
  // expected-error @below {{takes no steps in registers}}
  %0 = mgpu.slice %r steps [1, 2] : !mgpu.regs<64x64xf32> -> !mgpu.regs<64x32xf32>
  return
}

// -----

func.func @register_space(%r: !mgpu.regs<64x64xf32>) {
  // expected-error @below {{cannot change the memory space}}
  %0 = mgpu.slice %r : !mgpu.regs<64x64xf32> -> !mgpu.gmem<64x32xf32>
  return
}

// -----

func.func @selected_register_slice(%p: i1, %r: !mgpu.regs<64x64xf32>) {
  // expected-error @below {{registers cannot be passed to 'arith.select'}}
  %0 = mgpu.slice %r : !mgpu.regs<64x64xf32> -> !mgpu.regs<64x64xf32>
  %1 = arith.select %p, %0, %r : !mgpu.regs<64x64xf32>
  return
}

// -----

func.func @im2col_indices(%i: index, %x: memref<2x8x64xf16>, %s: !mgpu.smem<8x64xf16>, %b: !mgpu.mbarrier) {
  // expected-error @below {{needs 3 indices, found 2}}
  mgpu.tma.im2col %x[%i, %i] offsets(%i) lower [0] upper [0] to %s signal %b
      : memref<2x8x64xf16> to !mgpu.smem<8x64xf16>
  return
}

// -----

func.func @im2col_corners(%i: index, %x: memref<2x8x64xf16>, %s: !mgpu.smem<8x64xf16>, %b: !mgpu.mbarrier) {
  // expected-error @below {{needs 'offsets', 'lower' and 'upper' of length 1}}
  mgpu.tma.im2col %x[%i, %i, %i] offsets(%i) lower [0] upper [0, 0] to %s signal %b
      : memref<2x8x64xf16> to !mgpu.smem<8x64xf16>
  return
}

// -----

func.func @im2col_rank(%i: index, %x: memref<8x64xf16>, %s: !mgpu.smem<8x64xf16>, %b: !mgpu.mbarrier) {
  // expected-error @below {{copies from a ref of rank 3 or more to a matrix}}
  mgpu.tma.im2col %x[%i, %i] offsets() lower [] upper [] to %s signal %b
      : memref<8x64xf16> to !mgpu.smem<8x64xf16>
  return
}

// -----

func.func @mma_rank(%a: tensor<16x16xf16>, %c: tensor<16xf32>) {
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  %d = mgpu.mma %a, %a, %c : tensor<16x16xf16>, tensor<16x16xf16>, tensor<16xf32>
  return
}

// -----

func.func @mma_widths(%a: tensor<16x16xf16>, %c: tensor<16x16xf32>) {
  // expected-error @below {{needs A and B to have elements of one type}}
  %d = mgpu.mma %a, %c, %c : tensor<16x16xf16>, tensor<16x16xf32>, tensor<16x16xf32>
  return
}

// -----

func.func @mma_sums(%a: tensor<16x16xbf16>, %c: tensor<16x16xf16>) {
  // expected-error @below {{needs an accumulator of f32}}
  %d = mgpu.mma %a, %a, %c : tensor<16x16xbf16>, tensor<16x16xbf16>, tensor<16x16xf16>
  return
}
