// Takes moments in one pass, in double, where nothing overflows. Each channel is summed about a
// pivot, its first element, so a mean that dwarfs the spread costs no accuracy.
#pragma once

#include "kernels/moments/tiling.h"
#include "kernels/simd/floats.h"
#include "kernels/simd/lanes.h"

enum { MOMENTS_RUN = 16 }; // the points that a vector of channels takes in while in registers

typedef struct {
    int64_t sample, first, count; // of its channels
    double *pivots, *sums, *squares;
} MomentsTile;

// As many lanes as a VFloat.
typedef struct {
    VDouble low, high;
} Doubles;

KERNEL_INLINE Doubles moments_widen(VFloat x) {
    Doubles halves;
#if defined(__AVX2__)
    // gcc's own conversion goes through memory.
    typedef float Half __attribute__((vector_size(VECTOR_BYTES / 2)));
    union {
        VFloat whole;
        Half parts[2];
    } split = {x};
    __asm__("vcvtps2pd %1, %0" : "=v"(halves.low) : REGISTER_OR_MEMORY(split.parts[0]));
    __asm__("vcvtps2pd %1, %0" : "=v"(halves.high) : REGISTER_OR_MEMORY(split.parts[1]));
#else
    WideDouble wide = CONVERT(x, WideDouble);
    __builtin_memcpy(&halves, &wide, sizeof halves);
#endif
    return halves;
}

KERNEL_INLINE void moments_add(Doubles *sums, Doubles *squares, Doubles pivots, VFloat x) {
    Doubles wide = moments_widen(x);
    VDouble low = wide.low - pivots.low, high = wide.high - pivots.high;
    sums->low += low;
    sums->high += high;
    squares->low += low * low;
    squares->high += high * high;
}

KERNEL_INLINE const char *moments_line(const MomentsTiling *tiling, void *const args[],
                                       MomentsTile tile, int64_t channel, int64_t line) {
    return operand_at(&tiling->x, &tiling->lines, args, line) +
           (tile.sample * tiling->sample_stride + (tile.first + channel) * tiling->channel_stride) *
               tiling->x.element_size;
}

KERNEL_INLINE float moments_read(int64_t element, const char *from) {
    return floats_gather(element, from, 1, 1)[0];
}

// For `points` points of the vector of channels that starts at `channel`.
KERNEL_INLINE void moments_add_points(const MomentsTiling *tiling, MomentsTile tile,
                                      const char *from, int64_t points, int64_t channel,
                                      int64_t lanes) {
    Doubles *sums_at = (Doubles *)(tile.sums + channel), sums = *sums_at;
    Doubles *squares_at = (Doubles *)(tile.squares + channel), squares = *squares_at;
    Doubles pivots = *(Doubles *)(tile.pivots + channel);
    for (int64_t point = 0; point < points; point++) {
        int64_t at = (point * tiling->point_stride + channel) * tiling->x.element_size;
        moments_add(&sums, &squares, pivots, floats_gather(tiling->x.element, from + at, 1, lanes));
    }
    *sums_at = sums;
    *squares_at = squares;
}

KERNEL_INLINE void moments_by_channels(const MomentsTiling *tiling, void *const args[],
                                       MomentsTile tile) {
    for (int64_t line = 0; line < tiling->line_count; line++) {
        for (int64_t point = 0; point < tiling->line_length; point += MOMENTS_RUN) {
            const char *from = moments_line(tiling, args, tile, 0, line) +
                               point * tiling->point_stride * tiling->x.element_size;
            int64_t points = lesser(MOMENTS_RUN, tiling->line_length - point);
            // Lanes beyond the tile are harmless, but those beyond the last channel are not there.
            for (int64_t channel = 0; channel < tile.count; channel += LANES) {
                int64_t left = tiling->channels - tile.first - channel;
                if (left >= LANES)
                    moments_add_points(tiling, tile, from, points, channel, LANES);
                else
                    moments_add_points(tiling, tile, from, points, channel, left);
            }
        }
    }
}

KERNEL_INLINE void moments_by_points(const MomentsTiling *tiling, void *const args[],
                                     MomentsTile tile, int64_t channel) {
    int64_t element = tiling->x.element, stride = tiling->point_stride;
    int64_t tail = tiling->line_length % LANES;
    VFloat pivot = vector_of((float)tile.pivots[channel]);
    Doubles pivots = moments_widen(pivot), sums = moments_widen(vector_of(0)), squares = sums;
    for (int64_t line = 0; line < tiling->line_count; line++) {
        const char *from = moments_line(tiling, args, tile, channel, line);
        for (int64_t vector = 0; vector < tiling->line_length / LANES; vector++) {
            moments_add(&sums, &squares, pivots, floats_gather(element, from, stride, LANES));
            from += LANES * stride * tiling->x.element_size;
        }
        if (tail > 0)
            moments_add(&sums, &squares, pivots,
                        vector_select(vector_lane_numbers() < (int32_t)tail,
                                      floats_gather(element, from, stride, tail), pivot));
    }

    for (int lane = 0; lane < LANES / 2; lane++) {
        tile.sums[channel] += sums.low[lane] + sums.high[lane];
        tile.squares[channel] += squares.low[lane] + squares.high[lane];
    }
}

KERNEL_INLINE char *moments_at(const MomentsOperand *operand, void *const args[], int64_t sample,
                               int64_t index) {
    return (char *)args[operand->argument] +
           (operand->offset + sample * operand->sample_stride + index * operand->stride) *
               floats_size(operand->element);
}

KERNEL_INLINE double moments_parameter(const MomentsOperand *operand, void *const args[],
                                       int64_t channel, double otherwise) {
    if (operand->argument < 0)
        return otherwise;
    return moments_read(operand->element, moments_at(operand, args, 0, channel));
}

KERNEL_INLINE void moments_write(const MomentsOperand *operand, void *const args[], int64_t sample,
                                 int64_t index, double value) {
    if (operand->argument >= 0)
        floats_scatter(operand->element, moments_at(operand, args, sample, index), 1, 1,
                       vector_of((float)value));
}

// For the group whose channels start at `first` in the tile.
KERNEL_INLINE void moments_finish(const MomentsTiling *tiling, void *const args[], MomentsTile tile,
                                  int64_t first) {
    const MomentsOperand *operands = tiling->operands;
    int64_t size = tiling->group_size, end = first + size;
    double points = (double)(tiling->line_count * tiling->line_length), mean = 0, variance = 0;
    for (int64_t i = first; i < end; i++)
        mean += tile.pivots[i] + tile.sums[i] / points;
    mean /= (double)size;
    for (int64_t i = first; i < end; i++) {
        double own = tile.sums[i] / points, apart = tile.pivots[i] - mean + own;
        variance += tile.squares[i] / points - own * own + apart * apart;
    }
    variance /= (double)size;

    double rstd = 1 / __builtin_sqrt(variance + tiling_real(tiling->epsilon));
    int64_t group = (tile.first + first) / size;
    moments_write(&operands[MOMENTS_MEAN], args, tile.sample, group, mean);
    moments_write(&operands[MOMENTS_VARIANCE], args, tile.sample, group, variance);
    moments_write(&operands[MOMENTS_RSTD], args, tile.sample, group, rstd);

    // The shift makes up for the rounding of the centre.
    double centre = (float)mean;
    for (int64_t channel = tile.first + first; channel < tile.first + end; channel++) {
        double scale = rstd * moments_parameter(&operands[MOMENTS_GAMMA], args, channel, 1);
        double beta = moments_parameter(&operands[MOMENTS_BETA], args, channel, 0);
        moments_write(&operands[MOMENTS_CENTRE], args, tile.sample, channel, centre);
        moments_write(&operands[MOMENTS_SCALE], args, tile.sample, channel, scale);
        moments_write(&operands[MOMENTS_SHIFT], args, tile.sample, channel,
                      beta + (centre - mean) * scale);
    }
}

KERNEL_INLINE void moments_tile(const MomentsTiling *tiling, void *const args[], double *scratch,
                                int64_t item) {
    int64_t across = divide_up(tiling->channels, tiling->tile_size);
    int64_t first = item % across * tiling->tile_size;
    MomentsTile tile = {.sample = item / across,
                        .first = first,
                        .count = lesser(tiling->tile_size, tiling->channels - first),
                        .pivots = scratch + MOMENTS_PIVOTS * tiling->capacity,
                        .sums = scratch + MOMENTS_SUMS * tiling->capacity,
                        .squares = scratch + MOMENTS_SQUARES * tiling->capacity};
    __builtin_memset(scratch, 0, (uint64_t)tiling->capacity * MOMENTS_ARRAYS * sizeof(double));
    for (int64_t channel = 0; channel < tile.count; channel++)
        tile.pivots[channel] =
            moments_read(tiling->x.element, moments_line(tiling, args, tile, channel, 0));

    if (tiling->by_channels)
        moments_by_channels(tiling, args, tile);
    else
        for (int64_t channel = 0; channel < tile.count; channel++)
            moments_by_points(tiling, args, tile, channel);

    for (int64_t channel = 0; channel < tile.count; channel += tiling->group_size)
        moments_finish(tiling, args, tile, channel);
}

KERNEL_INLINE int moments_kernel(const MomentsTiling *tiling, void *const args[], void *scratch,
                                 int64_t block) {
    int64_t first = block * tiling->items_per_block;
    int64_t end = lesser(first + tiling->items_per_block, tiling->items);
    for (int64_t item = first; item < end; item++)
        moments_tile(tiling, args, scratch, item);
    return 0;
}
