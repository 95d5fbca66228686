"""The names by which a translated module speaks of its two levels."""

# The assumption of a launch that runs at warpgroup grain only, because the user asks for that.
WARPGROUP_GRAIN = "warpgroup-grain"
# The function that `lower` adds to a `main` whose kernels are lowered.
COARSE_ENTRY = "at_warpgroup_grain"
