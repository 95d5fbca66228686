// RUN: %check

// PX10: between a kernel's write of a tensor map and a copy that uses it lie a
// tensormap fence that releases, and one that acquires that map.

// [no-release] The release is missing.
// [no-acquire] The acquire is missing.
// [exchanged] They are the wrong way round.
// [other-map] The acquire names another map.
// [async-fence] A fence for the async proxy does not serve.
// [both] Accepted: both are there.
memref.global "private" @smem : memref<256xi8, 3> {alignment = 128}
func.func @main() {
  %c1 = arith.constant 1 : index
  %threads = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %x = memref.alloc() {mgpu.name = "x", mgpu.managed, alignment = 128} : memref<64xi32>
  linalg.fill ins(%zero : i32) outs(%x : memref<64xi32>)
  %index = memref.extract_aligned_pointer_as_index %x : memref<64xi32> -> index
  %address = arith.index_cast %index : index to i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %smem = memref.get_global @smem : memref<256xi8, 3>
    %start = memref.extract_aligned_pointer_as_index %smem : memref<256xi8, 3> -> index
    %shared = arith.index_cast %start : index to i32
    llvm.inline_asm has_side_effects "st.shared.v4.u32 [$1], {1, 2, 3, 4}; fence.proxy.async;",
        "l,r" %address, %shared : (i64, i32) -> ()
    [except both] // expected-note @below {{plain write of 'x'}}
    [except both] // expected-note @below {{fix: the writer must run}}
    llvm.inline_asm has_side_effects "{ .reg .b64 data; add.u64 data, $0, 128; tensormap.replace.tile.global_address.global.b1024.b64 [$0], data; tensormap.replace.tile.elemtype.global.b1024.b32 [$0], 2; tensormap.replace.tile.global_dim.global.b1024.b32 [$0], 0, 32; tensormap.replace.tile.box_dim.global.b1024.b32 [$0], 0, 4; tensormap.replace.tile.element_stride.global.b1024.b32 [$0], 0, 1; }",
        "l,r" %address, %shared : (i64, i32) -> ()
    [no-release] llvm.inline_asm has_side_effects "fence.proxy.tensormap::generic.acquire.gpu [$0], 128;",
    [no-acquire] llvm.inline_asm has_side_effects "fence.proxy.tensormap::generic.release.gpu;",
    [exchanged] llvm.inline_asm has_side_effects "fence.proxy.tensormap::generic.acquire.gpu [$0], 128; fence.proxy.tensormap::generic.release.gpu;",
    [other-map] llvm.inline_asm has_side_effects "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [$0+128], 128;",
    [async-fence] llvm.inline_asm has_side_effects "fence.proxy.async;",
    [both] llvm.inline_asm has_side_effects "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [$0], 128;",
        "l,r" %address, %shared : (i64, i32) -> ()
    [except both] // expected-error @below {{missing-fence [PX10]}}
    llvm.inline_asm has_side_effects "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [$0, {0}], [$1]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
        "l,r" %address, %shared : (i64, i32) -> ()
    gpu.terminator
  }
  return
}
