// RUN: %check --strict

// ST1: only a wait or a token orders two streams, a task, or host code.

// [unordered] A workspace is cleared on one stream and used on another.
//   WITH token=other
// [same-stream] Work on one stream runs in order.
//   WITH token=stream
// [dependent] A new stream starts after the memset.
//   WITH token=after
// [too-early] That stream starts after what the first had before the memset.
//   WITH token=before
// [host-waits] Host code waits between the two.
//   WITH token=other
func.func @main() {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %work = gpu.alloc () {mgpu.name = "work"} : memref<i32>
  %stream = gpu.wait async
  %other = gpu.wait async
  [unordered, too-early] // expected-note @below {{memset of 'work'}}
  [unordered, too-early] // expected-note @below {{fix: put the two on one stream}}
  %cleared = gpu.memset async [%stream] %work, %zero : memref<i32>, i32
  %before = gpu.wait async [%stream]
  %after = gpu.wait async [%cleared]
  [host-waits] gpu.wait [%cleared]
  %done = gpu.launch async [%${token}]
      blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    [unordered, too-early] // expected-error-re @below {{data-race [ST1]: plain read of 'work' {{.*}} races with the memset on another stream}}
    %value = memref.load %work[] : memref<i32>
    gpu.printf "%d", %value : i32
    gpu.terminator
  }
  gpu.wait [%cleared, %done]
  return
}

// -----

// [read] Host code reads a result that it has not waited for.
// [free] It frees the memory.
// [device-free] The driver's free is known to wait.
// [accepted] It waits first.
// [elsewhere] It reads another element.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %out = gpu.alloc host_shared () {mgpu.name = "out"} : memref<2xi32>
  memref.store %one, %out[%c1] : memref<2xi32>
  %done = gpu.launch async blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                           threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    [read, free, device-free] // expected-note @below {{plain write of 'out'[0]}}
    [read, free, device-free] // expected-note @below {{fix: }}
    memref.store %one, %out[%c0] : memref<2xi32>
    gpu.terminator
  }
  [accepted] gpu.wait [%done]
  [read] // expected-error @below {{data-race [ST1]: read of 'out'[0] by host code races with the plain write on a stream that it has not waited for}}
  [read, accepted] %value = memref.load %out[%c0] : memref<2xi32>
  [elsewhere] %value = memref.load %out[%c1] : memref<2xi32>
  [free] // expected-error @below {{data-race [ST1]: free of 'out'[0] by host code}}
  [free] memref.dealloc %out : memref<2xi32>
  [device-free] // expected-error @below {{data-race [ST1]: free of 'out'[0] races}}
  [device-free] gpu.dealloc %out : memref<2xi32>
  return
}

// -----

// [unordered] Two tasks write one element.
// [dependent] The second takes the first one's token.
func.func @main() {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %shared = gpu.alloc host_shared () {mgpu.name = "shared"} : memref<i32>
  %first = async.execute {
    [unordered] // expected-note @below {{write of 'shared' by host code}}
    [unordered] // expected-note @below {{fix: make one task depend on the other's token}}
    memref.store %one, %shared[] : memref<i32>
    async.yield
  }
  [unordered] %second = async.execute {
  [dependent] %second = async.execute [%first] {
    [unordered] // expected-error @below {{data-race [ST1]: write of 'shared' by host code races with the write by host code}}
    memref.store %one, %shared[] : memref<i32>
    async.yield
  }
  async.await %first : !async.token
  async.await %second : !async.token
  return
}
