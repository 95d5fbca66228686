// A bad command line is refused with status 1, before anything runs.
//
// DEFINE: %{refuses} = %exits 1 mgpu-opt %s
// DEFINE: %{says} = FileCheck %s --implicit-check-not="has run" --check-prefix

// RUN: %{refuses} --entry=main | %{says}=ALONE
// ALONE: error: --entry needs --interpret

// RUN: %{refuses} --interpret --severity=race=error | %{says}=NAME
// NAME: error: --severity: no finding has the kind or rule 'race'

// RUN: %{refuses} --interpret --severity=data-race | %{says}=LEVEL
// LEVEL: error: --severity: 'data-race' must end in =error, =warning or =ignore

// RUN: %{refuses} --interpret --host-threads=0 | %{says}=THREADS
// THREADS: error: --host-threads takes 1 to 4096, found 0

// RUN: %{refuses} --interpret --max-steps=1000000001 | %{says}=STEPS
// STEPS: error: --max-steps takes 1 to 1000000000, found 1000000001

// RUN: %{refuses} --interpret --max-memory=-1 | %{says}=MEMORY
// MEMORY: error: --max-memory takes 1 to 2147483647, found -1

// RUN: %{refuses} --interpret --arch=sm_75 | %{says}=ARCH
// ARCH: error: --arch takes {{.*}}sm_80{{.*}}sm_120a{{.*}}sm_75

// RUN: %{refuses} --interpret -o %t | %{says}=IR
// IR: error: --interpret prints no IR for -o; results go to --output

// RUN: %{refuses} --interpret --split-input-file --report=%t | %{says}=SPLIT
// SPLIT: error: --output and --report describe one run

// RUN: %{refuses} --interpret --split-input-file --trace=%t | %{says}=SPLIT

// RUN: %{refuses} --interpret --report=%t --trace=%t | %{says}=TWICE
// TWICE: error: {{.*}} it is named for two outputs

// RUN: %{refuses} --interpret --sync-only --stop-at-nan | %{says}=NAN
// NAN: error: --stop-at-nan needs the values that --sync-only skips

// RUN: %{refuses} --interpret --advise --checks=false | %{says}=ADVISE
// ADVISE: error: --advise needs the checks

// RUN: %{refuses} --interpret --log-block=0,0,0,0 | %{says}=BLOCK
// BLOCK: error: --log-block takes one to three indices, such as 2,0,0, found '0,0,0,0'

// RUN: %{refuses} --interpret --suppressions=%t.missing | %{says}=SUPPRESSIONS
// SUPPRESSIONS: error: cannot read '{{.*}}.missing'

// RUN: %{refuses} --interpret --input=4xf32=0 | %{says}=INPUTS
// INPUTS: error: the function takes 0 arguments, but --input is given 1 time{{$}}

// RUN: %{refuses} --interpret --output=%t | %{says}=OUTPUTS
// OUTPUTS: error: the function returns 0 results, but --output is given 1 time; --output=N:FILE saves argument N

// RUN: %{refuses} --interpret --report=%t.missing/report.json | %{says}=FOLDER
// FOLDER: error: {{.*}}report.json

// RUN: %exits 1 mgpu-opt %t.missing --interpret | %{says}=FILE
// FILE: error: cannot open input file

func.func @main() {
  mgpu.print "has run"
  return
}
