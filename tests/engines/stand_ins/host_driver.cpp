// A libcuda.so.1 that runs kernel.cu on the CPU, so that the real launcher, buffers and cuda-bindings can be
// tested with no GPU. Like the real one it wants a current context, and works only when a stream is awaited.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#include "kernel.cu"

enum { OK = 0, INVALID_VALUE = 1, INVALID_IMAGE = 200, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
using Cell = void (*)(const Job&, int, int);
using Stream = std::vector<std::function<void()>>;

static int primary_context;
static thread_local int depth;

template <typename T, typename V>
static int give(T* to, V value) {
    *to = (T)value;
    return OK;
}

static int queue(Stream* stream, std::function<void()> work) {
    if (!depth) return INVALID_CONTEXT;
    stream->push_back(work);
    return OK;
}

extern "C" {
int cuInit(unsigned) { return OK; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int index) { return index ? INVALID_VALUE : give(device, 0); }
int cuDeviceGetName(char* name, int size, int) { return strncpy(name, "Host stand-in", size), OK; }
int cuDeviceGetAttribute(int* value, int key, int) { return give(value, key == 75 ? 8 : key == 76 ? 7 : 0); }

int cuDevicePrimaryCtxRetain(void** context, int) { return give(context, &primary_context); }
int cuCtxPushCurrent(void* context) { return context == &primary_context ? (++depth, OK) : INVALID_CONTEXT; }
int cuCtxPopCurrent(void**) { return --depth, OK; }
int cuCtxGetCurrent(void** context) { return give(context, depth ? &primary_context : nullptr); }
int cuCtxGetDevice(int* device) { return depth ? give(device, 0) : INVALID_CONTEXT; }

int cuStreamCreate(Stream** stream, unsigned) { return depth ? give(stream, new Stream) : INVALID_CONTEXT; }
int cuStreamDestroy(Stream* stream) { return delete stream, OK; }
int cuStreamSynchronize(Stream* stream) {
    for (auto& work : *stream) work();
    return stream->clear(), OK;
}

int cuMemAlloc(void** to, size_t size) { return depth ? give(to, memset(malloc(size), 0xff, size)) : INVALID_CONTEXT; }
int cuMemHostAlloc(void** to, size_t size, unsigned) { return cuMemAlloc(to, size); }
int cuMemFree(void* memory) { return free(memory), OK; }
int cuMemFreeHost(void* memory) { return cuMemFree(memory); }
int cuMemcpyHtoDAsync(void* to, const void* from, size_t size, Stream* stream) {
    return queue(stream, [=] { memcpy(to, from, size); });
}
int cuMemcpyDtoHAsync(void* to, const void* from, size_t size, Stream* stream) {
    return cuMemcpyHtoDAsync(to, from, size, stream);
}

int cuModuleLoadData(const void** module, const void* image) {
    return memcmp(image, "\177ELF", 4) ? INVALID_IMAGE : give(module, image);
}
int cuModuleGetFunction(Cell* cell, void*, const char* name) {
    if (!strcmp(name, "roi_align_float32")) return give(cell, pool_cell<float>);
    return strcmp(name, "roi_align_float16") ? NOT_FOUND : give(cell, pool_cell<Half>);
}
int cuLaunchKernel(Cell cell, unsigned blocks, unsigned groups, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, Stream* stream, void** arguments, void**) {
    if (!blocks || !groups || threads > 1024) return INVALID_VALUE;
    return queue(stream, [=, job = *(Job*)arguments[0]] {
        for (unsigned group = 0; group < groups; ++group)
            for (unsigned thread = 0; thread < blocks * threads; ++thread) cell(job, thread, group);
    });
}

// NVRTC asks any driver that it finds for private tables.
int cuGetExportTable(const void**, const void*) { return NOT_FOUND; }

int cuGetProcAddress_v2(const char* name, void** function, int, unsigned long, int*) {
    static void* self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return give(function, dlsym(self, name));
}
}
