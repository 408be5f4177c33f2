// Multi-level RoIAlign in one launch; node.py has the contract. Needs no header, so that NVRTC compiles it
// with no toolkit installed. A host compiler gets the same arithmetic without the entry points.

#ifndef CHANNELS_PER_THREAD
#error "launcher.py defines CHANNELS_PER_THREAD, MAX_LEVELS and CANONICAL_STRIDE"
#endif

// Mirrors Job in launcher.py.
struct Job {
    const float* boxes;
    void* output;
    const void* levels[MAX_LEVELS];
    int heights[MAX_LEVELS];
    int widths[MAX_LEVELS];
    int level_count, box_count, channels;
    int output_size, sampling_ratio, finest_stride, canonical_size;
};

#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
struct Half {
    unsigned short bits;
};
INLINE float load(const Half* from) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(from->bits));
    return value;
}
INLINE void store(Half* to, float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to->bits) : "f"(value)); }
#else
#define INLINE inline
typedef _Float16 Half;
INLINE float load(const Half* from) { return *from; }
INLINE void store(Half* to, float value) { *to = value; }
#endif
INLINE float load(const float* from) { return *from; }
INLINE void store(float* to, float value) { *to = value; }

// The two pixels around a sample along one axis.
struct Taps {
    int low, high;
    float low_weight, high_weight;
};

INLINE Taps taps_at(float position, int size) {
    // Written so that a NaN counts as outside: no box can make a read leave the level.
    if (!(position >= -1.f && position <= size)) return {0, 0, 0.f, 0.f};
    position = position < 0.f ? 0.f : position > size - 1 ? size - 1 : position;
    const int low = (int)position;
    const float share = position - low;
    return {low, low + 1 < size ? low + 1 : low, 1.f - share, share};
}

// One cell of one box, for one group of channels, which share the work of finding the taps.
// Neighbouring threads take neighbouring cells, so their writes and most of their reads coalesce.
template <typename T>
INLINE void pool_cell(const Job& job, int box_and_cell, int channel_group) {
    const int side = job.output_size, cells = side * side, ratio = job.sampling_ratio;
    const int box = box_and_cell / cells, cell = box_and_cell % cells;
    if (box >= job.box_count) return;
    const float x0 = job.boxes[4 * box], box_width = job.boxes[4 * box + 2] - x0;
    const float y0 = job.boxes[4 * box + 1], box_height = job.boxes[4 * box + 3] - y0;

    // Unrolled, because indexing the job's arrays by a variable would copy it to local memory.
    const void* level = job.levels[0];
    int height = job.heights[0], width = job.widths[0], stride = job.finest_stride;
#pragma unroll
    for (int k = 1; k < MAX_LEVELS; ++k) {
        const float least_side = (float)job.canonical_size * (job.finest_stride << k) / CANONICAL_STRIDE;
        if (k < job.level_count && box_width * box_height >= least_side * least_side) {
            level = job.levels[k];
            height = job.heights[k];
            width = job.widths[k];
            stride = job.finest_stride << k;
        }
    }

    const int first_channel = channel_group * CHANNELS_PER_THREAD, left = job.channels - first_channel;
    const long long plane = (long long)height * width;
    const T* __restrict__ planes = (const T*)level + first_channel * plane;
    const float scale = 1.f / stride, step = scale / (side * ratio);
    float sums[CHANNELS_PER_THREAD] = {};
    for (int row = 0; row < ratio; ++row) {
        const float down = (cell / side * ratio + row + .5f) * step;
        const Taps y = taps_at(y0 * scale - .5f + down * box_height, height);
        for (int column = 0; column < ratio; ++column) {
            const float across = (cell % side * ratio + column + .5f) * step;
            const Taps x = taps_at(x0 * scale - .5f + across * box_width, width);
#pragma unroll
            for (int c = 0; c < CHANNELS_PER_THREAD; ++c) {
                // Past the last channel, read it again: without a branch all the loads are in flight at once.
                const T* channel = planes + (c < left ? c : left - 1) * plane;
                const T *top = channel + y.low * width, *bottom = channel + y.high * width;
                const float above = x.low_weight * load(top + x.low) + x.high_weight * load(top + x.high);
                const float below = x.low_weight * load(bottom + x.low) + x.high_weight * load(bottom + x.high);
                sums[c] += y.low_weight * above + y.high_weight * below;
            }
        }
    }

    T* output = (T*)job.output + ((long long)box * job.channels + first_channel) * cells + cell;
    const float share = 1.f / (ratio * ratio);
#pragma unroll
    for (int c = 0; c < CHANNELS_PER_THREAD; ++c)
        if (c < left) store(output + c * cells, sums[c] * share);
}

#ifdef __CUDACC__
extern "C" __global__ void roi_align_float32(const Job job) {
    pool_cell<float>(job, blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y);
}
extern "C" __global__ void roi_align_float16(const Job job) {
    pool_cell<Half>(job, blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y);
}
#endif
