// Messages along a list of edges, in several spellings. Tasks divide the rows
// that the edges name, so each row's terms must keep their order.
#include <math.h>
#include <string.h>

#include "show.h"

typedef struct {
  int from, to;
  float weight;
} Edge;

typedef struct {
  int edges, width;
  const int *from, *to;
  const long *far;
  const unsigned char *kinds;
  const Edge *list;
  const float *weights;
  int *degrees;
} Graph;

#define LAYER(name) __attribute__((noinline)) void name(const Graph *g, float *out, const float *in)

LAYER(weighted) {
  for (int e = 0; e < g->edges; e++)  // expect: sparse, tasks
    for (int i = 0; i < g->width; i++) out[g->to[e] * g->width + i] += g->weights[e] * in[g->from[e] * g->width + i];
}

LAYER(of_structs) {
  for (const Edge *e = g->list; e < g->list + g->edges; e++) {  // expect: sparse, tasks
    float *row = out + (size_t)e->to * g->width;
    const float *other = in + (size_t)e->from * g->width;
    for (int i = 0; i < g->width; i++) row[i] += e->weight * other[i];
  }
}

LAYER(counted) {
  const int width = g->width;
  int *const degrees = g->degrees;
  for (int e = 0; e < g->edges; e++) {  // expect: sparse, tasks
    for (int i = 0; i < width; i++) out[g->to[e] * width + i] += in[g->from[e] * width + i];
    degrees[g->to[e]]++;
  }
}

LAYER(greatest) {
  for (int e = g->edges - 1; e >= 0; e--) {  // expect: sparse, tasks
    const long to = g->far[e] - (1L << 40);
    for (int i = 0; i < g->width; i++) {
      const float value = in[g->from[e] * g->width + i];
      if (value > out[to * g->width + i]) out[to * g->width + i] = value;
    }
  }
}

LAYER(normalised) {
  for (int e = 0; e < g->edges; e++) {  // expect: sparse, tasks
    const int from = g->from[e], to = g->to[e];
    if (from == to) continue;
    const float scale = 1 / sqrtf(1.0f + g->degrees[from] * g->degrees[to]);
    for (int i = 0; i < g->width; i++) out[to * g->width + i] += scale * in[from * g->width + i];
  }
}

LAYER(attended) {
  for (int e = 0; e < g->edges; e++) {  // expect: sparse, tasks
    float *row = out + g->to[e] * g->width;
    const float *other = in + g->from[e] * g->width;
    float score = 0;
    for (int i = 0; i < g->width; i++) score += (row[i] - other[i]) * other[i];
    for (int i = 0; i < g->width; i++) row[i] -= score / (1 + score * score) * other[i] / 64;
  }
}

LAYER(by_kind) {
  for (int e = 0; e < g->edges; e++)  // expect: sparse, tasks
    for (int i = 0; i < 3; i++) out[g->kinds[g->from[e]] * 3 + i] += g->weights[e] * in[i];
}

LAYER(of_rows) {
  static float *rows[400];
  // Two nodes share a row if the width is odd.
  for (int n = 0; n < 340; n++) rows[n] = out + (299 - n) * g->width;
  if (g->width % 2) rows[1] = rows[2];
  for (int e = 0; e < g->edges; e++)  // expect: sparse, tasks
    for (int i = 0; i < g->width; i++) rows[g->to[e] + 40][i] += g->weights[e] * in[g->from[e] * g->width + i];
}

// In the rest, edges with different targets conflict too.
LAYER(both_ways) {
  for (int e = 0; e < g->edges; e++) {
    for (int i = 0; i < g->width; i++) {
      out[g->to[e] * g->width + i] += in[g->from[e] * g->width + i];
      out[g->from[e] * g->width + i] += in[g->to[e] * g->width + i];
    }
  }
}

LAYER(in_place) {
  for (int e = 0; e < g->edges; e++)
    for (int i = 0; i < g->width; i++)
      out[g->to[e] * g->width + i] = 0.5f * (out[g->to[e] * g->width + i] + out[g->from[e] * g->width + i]);
}

LAYER(overlapping) {
  for (int e = 0; e < g->edges; e++)
    for (int i = 0; i < 9; i++) out[g->to[e] * 8 + i] += g->weights[e] * in[i];
}

// Its rows overlap if they are under 8 wide.
LAYER(eight_wide) {
  for (int e = 0; e < g->edges; e++)
    for (int i = 0; i < 8; i++) out[g->to[e] * g->width + i] += g->weights[e] * in[i];
}

enum { MOST = 9001, NODES = 300, BELOW = 40, ROOM = (NODES + BELOW + 9) * 70 };

int main(void) {
  static int from[MOST], to[MOST], degrees[BELOW + NODES];
  static long far[MOST];
  static unsigned char kinds[BELOW + NODES];
  static Edge list[MOST];
  const float *weights = floats(MOST), *in = floats(ROOM);
  float *out = floats(ROOM);
  // Edges, width, the first node and the number of nodes.
  const int shapes[][4] = {{MOST, 32, 0, NODES}, {4096, 5, -BELOW, NODES}, {4097, 70, 200, 3}, {3, 17, 0, NODES},
                           {0, 16, 0, NODES},    {500, 0, 0, NODES},       {1023, 1, 7, 1}};
  void (*const layers[])(const Graph *, float *, const float *) = {
      weighted, of_structs, counted,  greatest,    normalised, attended,
      by_kind,  of_rows,    both_ways, in_place, overlapping, eight_wide};
  unsigned state = 1;
  for (int n = 0; n < BELOW + NODES; n++) kinds[n] = 255 - n % 200;
  for (int s = 0; s < 7; s++) {
    const int *shape = shapes[s];
    for (int e = 0; e < shape[0]; e++) {
      state = state * 1664525u + 1013904223u;
      from[e] = shape[2] + (state >> 8) % shape[3];
      to[e] = shape[2] + (state >> 19) % (e % 3 ? shape[3] : 1 + shape[3] / 50);
      far[e] = to[e] + (1L << 40);
      list[e] = (Edge){from[e], to[e], weights[e]};
    }
    const Graph g = {shape[0], shape[1], from, to, far, kinds + BELOW, list, weights, degrees + BELOW};
    for (int l = 0; l < 12; l++) {
      memcpy(out, in, ROOM * sizeof *out);
      memset(degrees, 0, l == 2 ? sizeof degrees : 0);
      layers[l](&g, out + BELOW * 70, in + BELOW * 70);
      show("rows", out, ROOM * sizeof *out);
      if (l > 1) continue;
      layers[l](&g, out + BELOW * 70, out + BELOW * 70);
      show("aliased", out, ROOM * sizeof *out);
    }
    show("degrees", degrees, sizeof degrees);
  }
  return 0;
}
