// RUN: %check

// TMA15: a gather or a scatter moves rows of a matrix, four at a time.

// A gather takes three rows.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c384 = arith.constant 384 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<8x32xf32>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<3x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rows = arith.constant dense<[5, 0, 2]> : tensor<3xi32>
    mgpu.mbarrier.arrive %full expect_tx %c384
    // expected-error @below {{resource-limit [TMA15]: a gather or a scatter takes rows 4 at a time, found 3}}
    mgpu.tma.gather %m[%rows, %c0] to %tile signal %full : memref<8x32xf32> to !mgpu.smem<3x32xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// Accepted: a gather keeps the order of its rows, may repeat one, and fills those outside with
// zero.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<32xf32>
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %zeros = arith.constant dense<0.0> : tensor<32xf32>
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<8x32xf32>)
  mgpu.store %twos to %m[%c5, %c0] : tensor<32xf32> to memref<8x32xf32>
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rows = arith.constant dense<[5, 0, 8, 5]> : tensor<4xi32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.tma.gather %m[%rows, %c0] to %tile signal %full : memref<8x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.mbarrier.wait %full
    %read = mgpu.load %tile[%c0, %c0] : !mgpu.smem<4x32xf32> -> tensor<32xf32>
    mgpu.expect_eq %read, %twos : tensor<32xf32>
    %read_2 = mgpu.load %tile[%c1, %c0] : !mgpu.smem<4x32xf32> -> tensor<32xf32>
    mgpu.expect_eq %read_2, %ones : tensor<32xf32>
    %read_3 = mgpu.load %tile[%c2, %c0] : !mgpu.smem<4x32xf32> -> tensor<32xf32>
    mgpu.expect_eq %read_3, %zeros : tensor<32xf32>
    %read_4 = mgpu.load %tile[%c3, %c0] : !mgpu.smem<4x32xf32> -> tensor<32xf32>
    mgpu.expect_eq %read_4, %twos : tensor<32xf32>
  }
  return
}

// -----

// A gather starts 4 bytes into its rows.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x64xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<8x64xf32>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rows = arith.constant dense<[5, 0, 2, 1]> : tensor<4xi32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    // expected-error @below {{misaligned [TMA4]: a box must start at a multiple of 16 bytes}}
    mgpu.tma.gather %m[%rows, %c1] to %tile signal %full : memref<8x64xf32> to !mgpu.smem<4x32xf32>
    mgpu.mbarrier.wait %full
  }
  return
}

// -----

// [faulty] A scatter names a row twice.
// [accepted] Its rows differ, and the one outside is dropped.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %one = arith.constant 1.0 : f32
  %twos = arith.constant dense<2.0> : tensor<4x32xf32>
  %twos_2 = arith.constant dense<2.0> : tensor<32xf32>
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<8x32xf32>)
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4x32xf32>
    [faulty] %rows = arith.constant dense<[5, 0, 5, 1]> : tensor<4xi32>
    [accepted] %rows = arith.constant dense<[5, 0, 9, 1]> : tensor<4xi32>
    mgpu.store %twos to %tile : tensor<4x32xf32> to !mgpu.smem<4x32xf32>
    mgpu.fence.proxy_async
    [faulty] // expected-error-re @below {{data-race [TMA11]: {{.*}}writes row 5 of 'm' twice, in no fixed order}}
    mgpu.tma.scatter %tile to %m[%rows, %c0] : !mgpu.smem<4x32xf32> to memref<8x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
    %read = mgpu.load %m[%c5, %c0] : memref<8x32xf32> -> tensor<32xf32>
    mgpu.expect_eq %read, %twos_2 : tensor<32xf32>
    %read_2 = mgpu.load %m[%c2, %c0] : memref<8x32xf32> -> tensor<32xf32>
    mgpu.expect_eq %read_2, %ones : tensor<32xf32>
  }
  return
}

// -----

// [repeated-row] A scatter repeats a row in its second group of four.
//   WITH shape=8x32
// [unfenced] A scatter's source is not fenced.
//   WITH shape=4x32
func.func @main() {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<${shape}xf32>
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  mgpu.launch {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<${shape}xf32>
    [repeated-row] %rows = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 0]> : tensor<8xi32>
    [unfenced] %rows = arith.constant dense<[5, 0, 2, 1]> : tensor<4xi32>
    [unfenced] // expected-note @below {{plain write of 'tile'}}
    [unfenced] // expected-note @below {{fix: add 'mgpu.fence.proxy_async smem' after the plain write}}
    mgpu.store %ones to %tile : tensor<${shape}xf32> to !mgpu.smem<${shape}xf32>
    [repeated-row] mgpu.fence.proxy_async
    [repeated-row] // expected-error-re @below {{data-race [TMA11]: {{.*}}writes row 0 of 'm' twice, in no fixed order}}
    [unfenced] // expected-error-re @below {{missing-fence [PX2]: {{.*}}follows the plain write}}
    mgpu.tma.scatter %tile to %m[%rows, %c0] : !mgpu.smem<${shape}xf32> to memref<8x32xf32>
    mgpu.bulk.commit
    mgpu.bulk.wait 0
  }
  return
}

// -----

// [faulty] A gather is read before its wait.
// [accepted] It is multicast, and each block waits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : tensor<4x32xf32>
  %m = memref.alloc() {mgpu.name = "m"} : memref<8x32xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<8x32xf32>)
  mgpu.launch grid(%c2) cluster [2] {
    %tile = mgpu.smem.alloc "tile" : !mgpu.smem<4x32xf32>
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    %rank = mgpu.cluster.rank
    %is_rank0 = arith.cmpi eq, %rank, %c0 : index
    %rows = arith.constant dense<[5, 0, 2, 1]> : tensor<4xi32>
    mgpu.mbarrier.arrive %full expect_tx %c512
    mgpu.cluster.arrive
    mgpu.cluster.wait
    scf.if %is_rank0 {
      [faulty] // expected-note @below {{TMA write of 'tile'}}
      [faulty] // expected-note @below {{fix: wait for phase 0 (parity 0) of 'full'}}
      mgpu.tma.gather %m[%rows, %c0] to %tile signal %full multicast %c3
          : memref<8x32xf32> to !mgpu.smem<4x32xf32>
      [faulty] // expected-error-re @below {{data-race [TMA8]: {{.*}}races with the TMA write}}
      [faulty] %read = mgpu.load %tile : !mgpu.smem<4x32xf32> -> tensor<4x32xf32>
    }
    mgpu.mbarrier.wait %full
    [faulty] %read_2 = mgpu.load %tile : !mgpu.smem<4x32xf32> -> tensor<4x32xf32>
    [accepted] %read = mgpu.load %tile : !mgpu.smem<4x32xf32> -> tensor<4x32xf32>
    [faulty] mgpu.expect_eq %read_2, %ones : tensor<4x32xf32>
    [accepted] mgpu.expect_eq %read, %ones : tensor<4x32xf32>
    mgpu.cluster.arrive
    mgpu.cluster.wait
  }
  return
}
