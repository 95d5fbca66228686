//===- Launcher.cpp - mgpu-opt, in a wheel --------------------------------===//

/// The linker gives this name to the `main` in the wheel's library.
extern "C" int mgpuOptMain(int argc, char **argv);

int main(int argc, char **argv) { return mgpuOptMain(argc, argv); }
