// RUN: %check

// MEM7: the address of a lane's access is a multiple of its size.

// [faulty] A vector is aligned only as its elements are.
// [accepted] It is aligned as a whole.
func.func @main() {
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 32 : index
  %threads = arith.constant 1 : index
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1) smem(%bytes) {
    %smem = mgpu.dynamic_smem
    [faulty] %offset = arith.constant 8 : i64
    [accepted] %offset = arith.constant 16 : i64
    %address = arith.addi %smem, %offset : i64
    [faulty] // expected-error-re @below {{misaligned [MEM7]: {{.*}} uses byte 8 of 'smem' as an address that must be a multiple of 16}}
    mgpu.ptx "st.v2.b64"(%address, %offset, %offset) : (i64, i64, i64) -> ()
  }
  return
}
