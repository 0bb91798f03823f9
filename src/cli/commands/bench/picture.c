// The roofline: arithmetic rate against operations per byte, both in powers of ten.
#include "base/units.h"
#include "cli/commands/bench/files.h"
#include "formats/junit.h"

#include <math.h>

enum { LEFT = 70, TOP = 50, WIDTH = 640, HEIGHT = 400, LEGEND_WIDTH = 220, LEGEND_STEP = 18 };
enum { LEAST_X = -2, MOST_X = 4, DECADES_Y = 4 };

typedef struct {
    Text *svg;
    int most_y; // the power of ten of GFLOP/s at the top
} Picture;

static double x_of(double intensity) {
    return LEFT + WIDTH * fmin(fmax((log10(intensity) - LEAST_X) / (MOST_X - LEAST_X), 0), 1);
}

static double y_of(const Picture *picture, double rate) {
    return TOP + HEIGHT * fmin(fmax((picture->most_y - log10(rate / 1e9)) / DECADES_Y, 0), 1);
}

static void draw_axes(const Picture *picture) {
    for (int power = LEAST_X; power <= MOST_X; power++) {
        double value = pow(10, power), x = x_of(value);
        text_format(picture->svg,
                    "<path d='M%.0f %dv%d' stroke='#ddd'/>"
                    "<text x='%.0f' y='%d' text-anchor='middle'>%g</text>\n",
                    x, TOP, HEIGHT, x, TOP + HEIGHT + 18, value);
    }
    for (int power = picture->most_y - DECADES_Y; power <= picture->most_y; power++) {
        double value = pow(10, power), y = y_of(picture, value * 1e9);
        text_format(picture->svg,
                    "<path d='M%d %.0fh%d' stroke='#ddd'/>"
                    "<text x='%d' y='%.0f' text-anchor='end'>%g</text>\n",
                    LEFT, y, WIDTH, LEFT - 6, y + 4, value);
    }
    text_format(
        picture->svg,
        "<text x='%d' y='%d' text-anchor='middle'>operations per byte</text>\n"
        "<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>GFLOP/s</text>\n",
        LEFT + WIDTH / 2, TOP + HEIGHT + 40, TOP + HEIGHT / 2);
}

static void draw_roof(const Picture *picture, double peak, double bandwidth, const char *dashes) {
    double floor = pow(10, picture->most_y - DECADES_Y + 9);
    double start = fmax(pow(10, LEAST_X), floor / bandwidth);
    text_format(
        picture->svg,
        "<path d='M%.1f %.1fL%.1f %.1fH%d' fill='none' stroke='#222' stroke-dasharray='%s'/>\n",
        x_of(start), y_of(picture, start * bandwidth), x_of(peak / bandwidth), y_of(picture, peak),
        LEFT + WIDTH, dashes);
}

static void open_dot(Text *svg, double x, double y, size_t type) {
    static const char *const colours[] = {"#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd",
                                          "#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"};
    const char *colour = colours[type % COUNT_OF(colours)];
    text_format(svg, "<circle cx='%.1f' cy='%.1f' r='4' stroke='%s' fill='%s' fill-opacity='%s'>",
                x, y, colour, colour, type / COUNT_OF(colours) % 2 ? "0.1" : "0.8");
}

// Returns the type's number, and adds a new one to the legend.
static size_t enter_type(Text *svg, Strings *types, const char *type) {
    size_t number = 0;
    while (number < types->count && !string_equal(types->items[number], type))
        number++;
    if (number < types->count)
        return number;
    strings_add(types, type);
    double y = TOP + 6 + (double)number * LEGEND_STEP;
    open_dot(svg, LEFT + WIDTH + 20, y, number);
    text_format(svg, "</circle><text x='%d' y='%.0f'>", LEFT + WIDTH + 30, y + 4);
    xml_add_text(svg, type);
    text_add(svg, "</text>\n");
    return number;
}

// A kernel that only moves data has no place on these axes. Returns the number of types drawn.
static size_t draw_kernels(const Picture *picture, const Bench *bench) {
    Strings types = {0};
    for (size_t i = 0; i < bench->results.count; i++) {
        const BenchResult *result = &bench->results.items[i];
        if (result->problem || result->operations <= 0 || result->bytes <= 0)
            continue;
        open_dot(picture->svg, x_of(result->operations / result->bytes),
                 y_of(picture, result->operations / result->seconds),
                 enter_type(picture->svg, &types, result->type));
        text_add(picture->svg, "<title>");
        xml_add_text(picture->svg, result->call);
        text_format(picture->svg, ": %s</title></circle>\n", units_duration(result->seconds).text);
    }
    size_t count = types.count;
    strings_free(&types);
    return count;
}

void bench_draw(const Bench *bench, Text *svg) {
    double peak = bench->roofline.operations_per_second;
    double cache = bench->roofline.bytes_per_second[0];
    double memory = bench->roofline.bytes_per_second[ROOFLINE_STEPS - 1];
    Text body = {0};
    Picture picture = {&body, (int)ceil(log10(2 * peak / 1e9))};
    text_format(&body,
                "<text x='%d' y='30' font-size='14'>One core at %s: %.0f GFLOP/s; %.0f GB/s from "
                "memory, %.0f GB/s from cache (dashed)</text>\n",
                LEFT, bench->level, peak / 1e9, memory / 1e9, cache / 1e9);
    draw_axes(&picture);
    draw_roof(&picture, peak, memory, "none");
    draw_roof(&picture, peak, cache, "4");
    size_t legend = draw_kernels(&picture, bench) * LEGEND_STEP;
    text_format(svg,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' "
                "font-family='sans-serif' font-size='12'>\n"
                "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n",
                LEFT + WIDTH + LEGEND_WIDTH, TOP + MAX(legend, HEIGHT + 55), body.bytes);
    text_free(&body);
}
