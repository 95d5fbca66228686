// RUN: %check

// HB7: a load through the read-only cache takes data that its launch never
// writes.

// [after-store] It follows a store, even one of its own thread.
// [before-store] A store follows it.
// [next-word] Accepted: the store goes to the next word.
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
    [after-store] // expected-note @below {{plain write of 'x'}}
    [after-store] // expected-note @below {{fix: use an ordinary load}}
    [after-store] llvm.inline_asm has_side_effects "st.global.u32 [$0], 1;", "l" %address : (i64) -> ()
    [next-word] llvm.inline_asm has_side_effects "st.global.u32 [$0+4], 1;", "l" %address : (i64) -> ()
    [after-store] // expected-error @below {{data-race [HB7]: read-only load of 'x'}}
    [before-store] // expected-note @below {{read-only load of 'x'}}
    [before-store] // expected-note @below {{fix: use an ordinary load}}
    llvm.inline_asm has_side_effects "{ .reg .b32 r; ld.global.nc.u32 r, [$0]; }", "l" %address : (i64) -> ()
    [before-store] // expected-warning @below {{data-race [HB7]: plain write of 'x'}}
    [before-store] llvm.inline_asm has_side_effects "st.global.u32 [$0], 1;", "l" %address : (i64) -> ()
    gpu.terminator
  }
  return
}
