#include "Instructions/Form.h"

void mgpui_launch_lanes(MgpuiContext *, int64_t, MgpuiRegion, void *, const int64_t *, int64_t, int64_t, int64_t) {}
int64_t mgpui_address_of(MgpuiContext *, int64_t, MgpuiRef, int64_t) { return 0; }
int64_t mgpui_dynamic_smem(MgpuiContext *, int64_t) { return 0; }
int64_t mgpui_local_alloc(MgpuiContext *, int64_t, const char *, int64_t) { return 0; }
void mgpui_instruction(MgpuiContext *, int64_t, const char *, uint64_t *) {}
