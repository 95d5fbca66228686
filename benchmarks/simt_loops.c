// The work of the kernels in simt_kernels.py, as plain loops on one thread.
// Takes a kernel's name and its rows, and prints the best CPU seconds of three.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { Columns = 1024, Tile = 32, Depth = 32, Bins = 256 };

static long rows, count;
static float *a, *b, *out;
static int *permutation, *sums, bins[Bins];

static void vadd(void) {
  for (long i = 0; i < count; ++i)
    out[i] = a[i] + b[i];
}

static void transpose(void) {
  for (long top = 0; top < rows; top += Tile)
    for (long left = 0; left < Columns; left += Tile)
      for (long x = left; x < left + Tile; ++x)
        for (long y = top; y < top + Tile; ++y)
          out[(x * rows) + y] = a[(y * Columns) + x];
}

static void reduce(void) {
  for (long y = 0; y < rows; ++y) {
    float sum = 0;
    for (long x = 0; x < Columns; ++x)
      sum += a[(y * Columns) + x];
    out[y] = sum;
  }
}

static void histogram(void) {
  for (long i = 0; i < count; ++i)
    ++bins[permutation[i] % Bins];
}

static void matmul(void) {
  for (long y = 0; y < rows; ++y)
    for (long x = 0; x < Columns; ++x) {
      float sum = 0;
      for (long k = 0; k < Depth; ++k)
        sum += a[(y * Depth) + k] * b[(k * Columns) + x];
      out[(y * Columns) + x] = sum;
    }
}

static void stencil(void) {
  const long pitch = Columns + 2;
  for (long y = 0; y < rows; ++y)
    for (long x = 0; x < Columns; ++x) {
      const float *at = a + ((y + 1) * pitch) + x + 1;
      out[(y * Columns) + x] = at[0] + at[-pitch] + at[pitch] + at[-1] + at[1];
    }
}

static void accumulate(void) {
  for (long i = 0; i < count; ++i)
    out[i] += a[i];
}

static void scatter(void) {
  for (long i = 0; i < count; ++i)
    out[permutation[i]] = a[i];
}

static void gather(void) {
  for (long i = 0; i < count; ++i)
    out[i] = a[permutation[i]];
}

static void scan(void) {
  int sum = 0;
  for (long i = 0; i < count; ++i)
    sums[i] = sum += permutation[i] & 3;
}

static const struct {
  const char *name;
  void (*volatile run)(void);
} loops[] = {{"vadd", vadd},           {"transpose", transpose},
             {"reduce", reduce},       {"hist", histogram},
             {"hist_smem", histogram}, {"mm_naive", matmul},
             {"mm_tiled", matmul},     {"stencil", stencil},
             {"gridstride", accumulate}, {"scatter", scatter},
             {"gather", gather},       {"scan", scan}};

static void makeInputs(void) {
  long size = ((rows + 2) * (Columns + 2)) + (long)Depth * Columns;
  a = calloc(size, sizeof *a);
  b = calloc(size, sizeof *b);
  out = calloc(size, sizeof *out);
  permutation = calloc(size, sizeof *permutation);
  sums = calloc(size, sizeof *sums);
  for (int i = 0; i < size; ++i) {
    a[i] = b[i] = out[i] = (float)(i % 7);
    permutation[i] = sums[i] = i;
  }
  for (long i = count - 1; i > 0; --i) {
    long other = random() % (i + 1);
    int moved = permutation[i];
    permutation[i] = permutation[other];
    permutation[other] = moved;
  }
}

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 3 && i < sizeof loops / sizeof *loops; ++i) {
    if (strcmp(loops[i].name, argv[1]) != 0)
      continue;
    rows = strtol(argv[2], NULL, 10);
    count = rows * Columns;
    makeInputs();
    clock_t best = 0;
    for (int round = 0; round < 3; ++round) {
      clock_t start = clock();
      loops[i].run();
      clock_t taken = clock() - start;
      best = round == 0 || taken < best ? taken : best;
    }
    printf("%f\n", (double)best / CLOCKS_PER_SEC);
    // Nothing else reads the results, so the compiler could drop the work.
    __asm__ volatile("" ::"r"(out), "r"(sums), "r"(bins) : "memory");
    return 0;
  }
  return 1;
}
