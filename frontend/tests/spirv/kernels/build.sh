#!/bin/sh
# Compiles the tests' kernels. Their modules are committed, so that the tests need no compiler.
# Needs glslc, glslangValidator, clang-15, llvm-spirv-15 and, for the SYCL kernels, Intel's icpx.
set -eu
cd "$(dirname "$0")"

for name in subgroups control layouts; do
    glslc --target-env=vulkan1.2 -O0 -g $name.comp -o $name.O0.spv
    glslc --target-env=vulkan1.3 -O $name.comp -o $name.O2.spv
done
glslc --target-env=vulkan1.0 -g image.comp -o image.lines.spv
glslangValidator --quiet -V -gVS image.comp -o image.records.spv

for name in groups memory lists; do
    debug=-gline-tables-only
    if [ $name = lists ]; then debug="-g -fdebug-prefix-map=$(clang-15 -print-resource-dir)=clang"; fi
    for level in O0 O2; do
        clang-15 -c -emit-llvm -target spir64 -cl-std=CL2.0 -cl-no-stdinc -include opencl-c.h -$level \
            $debug -fdebug-compilation-dir=. $name.cl -o $name.bc
        llvm-spirv-15 --spirv-ext=+SPV_INTEL_subgroups $name.bc -o $name.$level.spv
        rm $name.bc
    done
done

icpx -fsycl -fsycl-device-only -fsycl-device-obj=spirv -O2 -Wno-deprecated-declarations sycl.cpp -o sycl.O2.spv
