// A severity can hold for one file or line, and a module can bring its own.
//
// DEFINE: %{run} = mgpu-opt %s --interpret --entry=racy
// DEFINE: %{is} = FileCheck %s --check-prefix

// The module demotes what involves "library.py". Any part of a location counts.
// RUN: %exits 0 %{run} | %{is}=WARNING
// WARNING: user.py:{{[34]}}:1: warning: data-race [HB1]

// The command line comes after the module, and either access of a race can be named.
// RUN: %exits 2 %{run} --severity=HB1=error | %{is}=ERROR
// RUN: %exits 2 %{run} --severity=HB1@user.py:3=error | %{is}=ERROR
// RUN: %exits 2 %{run} --severity=data-race@src/user.py:4=error | %{is}=ERROR
// RUN: %exits 2 %{run} --severity=HB1@/src/user.py=error | %{is}=ERROR
// ERROR: error: data-race [HB1]

// Another line, half of a name, and another rule do not match.
// RUN: %exits 0 %{run} --severity=HB1@user.py:5=error,HB1@ser.py=error,PX2@user.py=error | %{is}=WARNING

// RUN: %exits 0 %{run} --severity=HB1@user.py=ignore | %{is}=IGNORED
// IGNORED: passed: 0 errors, 0 warnings

// RUN: %exits 1 %{run} --severity=HB1@=error | %{is}=NOWHERE
// NOWHERE: error: --severity: 'HB1@=error' names no file after its @

// RUN: echo 'module attributes {mgpu.severity = "HB1=ignore"} { func.func @main() { return } }' > %t
// RUN: %exits 1 mgpu-opt %t --interpret | %{is}=ARRAY
// ARRAY: 'mgpu.severity' must be an array of strings

// RUN: echo 'module attributes {mgpu.severity = ["race=ignore"]} { func.func @main() { return } }' > %t
// RUN: %exits 1 mgpu-opt %t --interpret | %{is}=NAME
// NAME: 'mgpu.severity': no finding has the kind or rule 'race'

// The report tells a failed run that ended from one that was stopped.
// RUN: %exits 2 %{run} --severity=HB1=error --report=- | %{is}=ENDED
// ENDED: "stopped": false
// RUN: %exits 2 mgpu-opt %s --interpret --entry=stuck --report=- | %{is}=STOPPED
// STOPPED: "stopped": true

module attributes {mgpu.severity = ["HB1@library.py=warning"]} {
  func.func @racy() {
    %c0 = arith.constant 0 : index
    mgpu.launch warpgroups(2) {
      %s = mgpu.smem.alloc "s" : !mgpu.smem<index>
      %id = mgpu.warpgroup_id
      %first = arith.cmpi eq, %id, %c0 : index
      scf.if %first {
        mgpu.store %id to %s : index to !mgpu.smem<index> loc("/src/user.py":3:1)
      } else {
        mgpu.store %id to %s : index to !mgpu.smem<index>
            loc(fused["/src/user.py":4:1, "/lib/library.py":9:1])
      }
    }
    return
  }

  func.func @stuck() {
    %c0 = arith.constant 0 : index
    mgpu.launch {
      %never = mgpu.mbarrier.alloc "never" count 1 arrivals 1
      mgpu.mbarrier.wait %never[%c0]
    }
    return
  }
}
