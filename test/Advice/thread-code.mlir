// RUN: %check --advise

!tile = memref<64xi32, #gpu.address_space<workgroup>>

// [block] One of two barriers must stay. The last is for other inputs.
// [call] A function's barrier goes only if every call can do without it.
func.func private @meet() {
  gpu.barrier
  return
}

func.func @main() -> memref<64xi32> {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %out = gpu.alloc host_shared () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%tile : !tile) {
    %own = arith.index_cast %tx : index to i32
    [call] func.call @meet() : () -> ()
    // expected-remark @below {{advice: remove this 'llvm.fence'}}
    llvm.fence syncscope("block") acq_rel
    memref.store %own, %tile[%tx] : !tile
    [block] // expected-remark @below {{advice: remove this 'gpu.barrier'}}
    [block] gpu.barrier
    [block] nvvm.barrier0
    [call] func.call @meet() : () -> ()
    %mirror = arith.subi %c63, %tx : index
    %other = memref.load %tile[%mirror] : !tile
    memref.store %other, %out[%tx] : memref<64xi32>
    %is_second = arith.cmpi eq, %bx, %c1 : index
    scf.if %is_second {
      gpu.barrier
    }
    // Whoever it is for is not in the program.
    nvvm.memory.barrier #nvvm.mem_scope<sys>
    gpu.terminator
  }
  return %out : memref<64xi32>
}

// -----

!tile = memref<32xi32, #gpu.address_space<workgroup>>

// [alone] Nothing else orders the lanes of the warp.
// [shuffled] The shuffle would, but only by an assumption. A run may not say so
//   of a warp's barrier, so even the spare one stays.
func.func @main() -> memref<32xi32> {
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<32xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile : !tile) {
    %all = arith.constant -1 : i32
    %width = arith.constant 32 : i32
    %one = arith.constant 1 : i32
    %own = arith.index_cast %tx : index to i32
    [alone] // expected-remark @below {{advice: remove this 'nvvm.bar.warp.sync'}}
    nvvm.bar.warp.sync %all : i32
    memref.store %own, %tile[%tx] : !tile
    [alone] nvvm.bar.warp.sync %all : i32
    [shuffled] gpu.barrier
    [alone] %term = arith.constant 0 : i32
    [shuffled] %term, %is_valid = gpu.shuffle xor %own, %one, %width : i32
    %mirror = arith.subi %c31, %tx : index
    %other = memref.load %tile[%mirror] : !tile
    %sum = arith.addi %other, %term : i32
    memref.store %sum, %out[%tx] : memref<32xi32>
    gpu.terminator
  }
  return %out : memref<32xi32>
}

// -----

!tile = memref<2x4xf32, 3>

// [nvgpu] Only the first of two groups is needed at once.
// [nvvm] The same in another dialect.
// [inline] The same in inline PTX.
// [mixed] Inline PTX that does more than synchronise is left alone.
func.func @main() -> memref<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : vector<4xf32>
  %x = gpu.alloc host_shared () : memref<4xf32>
  %out = gpu.alloc host_shared () : memref<2xf32>
  vector.store %ones, %x[%c0] : memref<4xf32>, vector<4xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %tile = memref.get_global @tile : !tile
    %first = nvgpu.device_async_copy %x[%c0], %tile[%c0, %c0], 4 : memref<4xf32> to !tile
    %older = nvgpu.device_async_create_group %first
    %second = nvgpu.device_async_copy %x[%c0], %tile[%c1, %c0], 4 : memref<4xf32> to !tile
    [except mixed] %newer = nvgpu.device_async_create_group %second
    [nvgpu] // expected-remark @below {{loosen this 'nvgpu.device_async_wait': raise its count from 0 to 1}}
    [nvgpu] nvgpu.device_async_wait %older
    [nvvm] // expected-remark @below {{loosen this 'nvvm.cp.async.wait.group': raise its count from 0 to 1}}
    [nvvm] nvvm.cp.async.wait.group 0
    [inline] // expected-remark @below {{loosen this 'llvm.inline_asm': raise its count from 0 to 1}}
    [inline] llvm.inline_asm has_side_effects "cp.async.wait_group 0;", "" : () -> ()
    [mixed] llvm.inline_asm has_side_effects "cp.async.commit_group; cp.async.wait_group 0;", "" : () -> ()
    %a = memref.load %tile[%c0, %c0] : !tile
    memref.store %a, %out[%c0] : memref<2xf32>
    %third = nvgpu.device_async_copy %x[%c0], %tile[%c0, %c0], 4 : memref<4xf32> to !tile
    %last = nvgpu.device_async_create_group %third
    nvvm.cp.async.wait.group 0
    %b = memref.load %tile[%c0, %c0] : !tile
    memref.store %b, %out[%c1] : memref<2xf32>
    gpu.terminator
  }
  return %out : memref<2xf32>
}
memref.global "private" @tile : !tile {alignment = 16}

// -----

!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!cell = memref<i32, #gpu.address_space<workgroup>>

// Of two mbarriers, the one that guards nothing goes with its arrival.
func.func @main() -> memref<i32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %out = gpu.alloc host_shared () : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1)
             workgroup(%cell : !cell) {
    %full = arith.constant 0 : index
    %idle = arith.constant 1 : index
    %even = arith.constant false
    %seven = arith.constant 7 : i32
    %barriers = nvgpu.mbarrier.create -> !barriers
    %is_first = arith.cmpi eq, %tx, %full : index
    nvgpu.mbarrier.init %barriers[%full], %c1, predicate = %is_first : !barriers
    nvgpu.mbarrier.init %barriers[%idle], %c1, predicate = %is_first : !barriers
    gpu.barrier
    scf.if %is_first {
      // expected-remark @below {{remove this 'nvgpu.mbarrier.arrive', together with the 'nvgpu.mbarrier.try_wait.parity' at}}
      %0 = nvgpu.mbarrier.arrive %barriers[%idle] : !barriers -> !nvgpu.mbarrier.token
      memref.store %seven, %cell[] : !cell
      %1 = nvgpu.mbarrier.arrive %barriers[%full] : !barriers -> !nvgpu.mbarrier.token
    } else {
      // expected-remark @below {{remove this 'nvgpu.mbarrier.try_wait.parity', together with the 'nvgpu.mbarrier.arrive' at}}
      nvgpu.mbarrier.try_wait.parity %barriers[%idle], %even, %c1 : !barriers
      nvgpu.mbarrier.try_wait.parity %barriers[%full], %even, %c1 : !barriers
      %value = memref.load %cell[] : !cell
      memref.store %value, %out[] : memref<i32>
    }
    gpu.terminator
  }
  return %out : memref<i32>
}

// -----

llvm.mlir.global private @barrier() {addr_space = 3 : i32, alignment = 8 : i64} : i64

// A wait that the user has written as a loop goes as a whole.
func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %true = arith.constant true
    %barrier = llvm.mlir.addressof @barrier : !llvm.ptr<3>
    nvvm.mbarrier.init %barrier, %one : !llvm.ptr<3>, i32
    // expected-remark @below {{remove this 'nvvm.mbarrier.arrive', together with the loop around 'nvvm.mbarrier.try_wait' at}}
    nvvm.mbarrier.arrive %barrier : !llvm.ptr<3>
    scf.while : () -> () {
      // expected-remark @below {{advice: remove this loop around 'nvvm.mbarrier.try_wait'}}
      %passed = nvvm.mbarrier.try_wait %barrier, %zero : !llvm.ptr<3>, i32 -> i1
      %failed = arith.xori %passed, %true : i1
      scf.condition(%failed)
    } do {
      scf.yield
    }
    gpu.terminator
  }
  return
}

// -----

// Instructions are called by their opcodes. An arrival goes only with its wait.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%c64, %c1, %c1) cluster(%c1, %c1, %c1) smem(%c0) {
    %id = arith.constant 1 : i32
    %warp = arith.constant 32 : i32
    %both = arith.constant 64 : i32
    %thread = mgpu.ptx "%tid.x"() : () -> i32
    %is_first = arith.cmpi ult, %thread, %warp : i32
    scf.if %is_first {
      // expected-remark @below {{remove this 'bar.arrive', together with the 'bar.sync' at}}
      mgpu.ptx "bar.arrive"(%id, %both) : (i32, i32) -> ()
    } else {
      // expected-remark @below {{advice: remove this 'bar.sync'}}
      mgpu.ptx "bar.sync"(%id, %both) : (i32, i32) -> ()
    }
  }
  return
}

// -----

// [quiet] The barrier orders no memory.
// [printing] It decides what the program prints.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    [printing] gpu.printf "before\n"
    [quiet] // expected-remark @below {{advice: remove this 'gpu.barrier'}}
    gpu.barrier
    [printing] gpu.printf "after\n"
    gpu.terminator
  }
  return
}
