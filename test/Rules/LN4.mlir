// RUN: %check --severity=elect-lowest-lane=error

// LN4: any lane may be elected.

// [faulty] The elected lane copies, and lane 0 waits.
// [accepted] The elected lane waits.
memref.global "private" @smem : memref<256xi8, 3> {alignment = 128}
func.func @main() {
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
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
    llvm.inline_asm has_side_effects "{ .reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; @p st.shared.v4.u32 [$1], {t, t, t, t}; }",
        "l,r" %address, %shared : (i64, i32) -> ()
    llvm.inline_asm has_side_effects "fence.proxy.async; bar.sync 0;",
        "l,r" %address, %shared : (i64, i32) -> ()
    [faulty] // expected-error @below {{barrier-misuse [LN4]: the kernel counts on which lane is elected}}
    [faulty] // expected-note @below {{otherwise: bulk read of 'smem'}}
    [faulty] // expected-note @below {{fix: use the elected lane}}
    [faulty] llvm.inline_asm has_side_effects "{ .reg .pred p, q; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 q, t, 0; elect.sync _|p, -1; @p cp.async.bulk.global.shared::cta.bulk_group [$0], [$1], 16; @p cp.async.bulk.commit_group; @q cp.async.bulk.wait_group 0; }",
    [accepted] llvm.inline_asm has_side_effects "{ .reg .pred p, q; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 q, t, 0; elect.sync _|p, -1; @p cp.async.bulk.global.shared::cta.bulk_group [$0], [$1], 16; @p cp.async.bulk.commit_group; @p cp.async.bulk.wait_group 0; }",
        "l,r" %address, %shared : (i64, i32) -> ()
    gpu.terminator
  }
  return
}
