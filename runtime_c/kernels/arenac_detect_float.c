/* Candidates wait in a heap, and are decoded only when they come up: most never do. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <math.h>
#include <string.h>

#include "arenac_detect.h"

typedef struct ARENAC_MAY_ALIAS {
    float low[2], high[2]; /* y, then x */
} box;

typedef struct ARENAC_MAY_ALIAS {
    float score;
    int32_t index;
} candidate;

typedef struct {
    const arenac_detect_layer *layer;
    const void *encodings, *scores, *anchors;
    candidate *heap;
    box *kept, *boxes;
    arenac_any_float *classes, *box_scores;
    int32_t filled; /* places of the output */
} search;

#define ALL_CLASSES (-1)

ARENAC_INLINE float entry(const void *values, const arenac_anchor_table *table, int32_t anchor, int32_t column)
{
    const int32_t at = anchor * table->columns + column;
    return table->type == ARENAC_OF_FLOAT32
               ? ((const arenac_any_float *)values)[at]
               : (float)(arenac_load_integer(values, at, table->type) - table->zero_point) * table->scale;
}

ARENAC_INLINE float score_of(const search *job, int32_t anchor, int32_t kind)
{
    const arenac_detect_layer *layer = job->layer;
    return entry(job->scores, &layer->scores, anchor, layer->scores.columns - layer->classes + kind);
}

ARENAC_INLINE bool precedes(candidate a, candidate b)
{
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

/* The best class of an anchor that comes after the previous one, or with ALL_CLASSES as its index, the best. */
static candidate next_class(const search *job, int32_t anchor, candidate previous)
{
    candidate best = {0.0f, ALL_CLASSES};
    for (int32_t kind = 0; kind < job->layer->classes; kind++) {
        const candidate each = {score_of(job, anchor, kind), kind};
        if ((previous.index == ALL_CLASSES || precedes(previous, each)) &&
            (best.index == ALL_CLASSES || each.score > best.score)) {
            best = each;
        }
    }
    return best;
}

static void decode(const search *job, int32_t anchor, box *result)
{
    const arenac_detect_layer *layer = job->layer;
    for (int32_t axis = 0; axis < 2; axis++) {
        const float size = entry(job->anchors, &layer->anchors, anchor, 2 + axis);
        const float shift = entry(job->encodings, &layer->encodings, anchor, axis) / layer->scales[axis];
        const float growth = entry(job->encodings, &layer->encodings, anchor, 2 + axis) / layer->scales[2 + axis];
        const float centre = shift * size + entry(job->anchors, &layer->anchors, anchor, axis);
        const float half = 0.5f * expf(growth) * size;
        result->low[axis] = centre - half;
        result->high[axis] = centre + half;
    }
}

/* Intersection over union. */
static float overlap(const box *a, const box *b)
{
    float first = 1.0f, second = 1.0f, shared = 1.0f;
    for (int32_t axis = 0; axis < 2; axis++) {
        const float low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        const float high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        first *= a->high[axis] - a->low[axis];
        second *= b->high[axis] - b->low[axis];
        shared *= high > low ? high - low : 0.0f;
    }
    return first > 0.0f && second > 0.0f ? shared / (first + second - shared) : 0.0f;
}

static void sink(candidate *heap, int32_t count, int32_t at)
{
    const candidate sinking = heap[at];
    for (int32_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], sinking)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static int32_t fill_heap(const search *job, int32_t kind)
{
    const candidate none = {0.0f, ALL_CLASSES};
    int32_t count = 0;
    for (int32_t anchor = 0; anchor < job->layer->anchor_count; anchor++) {
        const float score = kind == ALL_CLASSES ? next_class(job, anchor, none).score : score_of(job, anchor, kind);
        if (score >= job->layer->least_score) {
            job->heap[count++] = (candidate){score, anchor};
        }
    }
    for (int32_t at = count / 2 - 1; at >= 0; at--) {
        sink(job->heap, count, at);
    }
    return count;
}

static void put(const search *job, int32_t place, const box *found, float kind, float score)
{
    job->boxes[place] = *found;
    job->classes[place] = kind;
    job->box_scores[place] = score;
}

/* Behind those with the same score. A full list loses its last. */
static void insert(search *job, const box *found, int32_t kind, float score)
{
    job->filled = arenac_min(job->filled + 1, job->layer->most_boxes);
    int32_t place = job->filled - 1;
    for (; place > 0 && job->box_scores[place - 1] < score; place--) {
        put(job, place, &job->boxes[place - 1], job->classes[place - 1], job->box_scores[place - 1]);
    }
    put(job, place, found, (float)kind, score);
}

static void append_best_classes(search *job, const box *found, int32_t anchor)
{
    candidate kind = {0.0f, ALL_CLASSES};
    for (int32_t i = 0; i < job->layer->classes_per_box; i++) {
        kind = next_class(job, anchor, kind);
        put(job, job->filled++, found, (float)kind.index, kind.score);
    }
}

static void suppress(search *job, int32_t kind)
{
    const arenac_detect_layer *layer = job->layer;
    for (int32_t waiting = fill_heap(job, kind), kept = 0; waiting > 0 && kept < layer->most_kept;) {
        const candidate best = job->heap[0];
        if (kind != ALL_CLASSES && job->filled == layer->most_boxes && best.score <= job->box_scores[job->filled - 1]) {
            return;
        }
        job->heap[0] = job->heap[--waiting];
        sink(job->heap, waiting, 0);
        box *found = &job->kept[kept];
        decode(job, best.index, found);
        const box *rival = job->kept;
        while (rival < found && !(overlap(rival, found) > layer->most_overlap)) {
            rival++;
        }
        if (rival == found) {
            kept++;
            if (kind == ALL_CLASSES) {
                append_best_classes(job, found, best.index);
            } else {
                insert(job, found, kind, best.score);
            }
        }
    }
}

void arenac_detect(const arenac_detect_layer *layer, const void *encodings, const void *scores, const void *anchors,
                   void *output, void *scratch)
{
    arenac_any_float *const results = output;
    const int32_t places = layer->places;
    search job = {.layer = layer, .encodings = encodings, .scores = scores, .anchors = anchors};
    job.kept = scratch;
    job.heap = (void *)(job.kept + layer->most_kept);
    job.boxes = output;
    job.classes = results + 4 * places;
    job.box_scores = results + 5 * places;
    (void)memset(output, 0, (size_t)(6 * places) * sizeof(float));
    for (int32_t kind = 0; kind < (layer->by_class ? layer->classes : 1); kind++) {
        suppress(&job, layer->by_class ? kind : ALL_CLASSES);
    }
    const int32_t boxes = job.filled / layer->classes_per_box;
    results[6 * places] = (float)boxes;
}
