/* Classifies a 28 x 28 image with two convolutions. With OpenMP it is also the
 * daemon's rival: a server whose threads each take whole requests. */
#include "data.h"

enum { SIZE = 28, HALF = 14, FIRST = 32, SECOND = 96, CLASSES = 10 };

static float first[3][3][FIRST], second[3][3 * FIRST][SECOND];
static float last[CLASSES][SECOND];

static void fill(float* values, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(float); i++)
    values[i] = uniform() * 0.1f;
}

void make_weights(void) {
  fill(&first[0][0][0], sizeof first);
  fill(&second[0][0][0], sizeof second);
  fill(&last[0][0], sizeof last);
}

void classify(const unsigned char image[SIZE][SIZE], float scores[CLASSES]) {
  enum { A = HALF - 1, B = A - 2 };
  float a[A][A * FIRST], b[B][B][SECOND], mean[SECOND] = {0};
  for (int y = 0; y < A; y++) {
    for (int x = 0; x < A; x++) {
      for (int f = 0; f < FIRST; f++) {
        float sum = 0;
        for (int i = 0; i < 3; i++) {
          for (int j = 0; j < 3; j++)
            sum += image[2 * y + i][2 * x + j] * first[i][j][f];
        }
        a[y][x * FIRST + f] = sum > 0 ? sum : 0;
      }
    }
  }
  memset(b, 0, sizeof b);
  for (int y = 0; y < B; y++) {
    for (int i = 0; i < 3; i++) {
      for (int x = 0; x < B; x++) {
        for (int k = 0; k < 3 * FIRST; k++) {
          for (int f = 0; f < SECOND; f++)
            b[y][x][f] += a[y + i][x * FIRST + k] * second[i][k][f];
        }
      }
    }
  }
  for (int y = 0; y < B; y++) {
    for (int x = 0; x < B; x++) {
      for (int f = 0; f < SECOND; f++)
        mean[f] += b[y][x][f] > 0 ? b[y][x][f] : 0;
    }
  }
  for (int c = 0; c < CLASSES; c++) {
    for (int f = 0; f < SECOND; f++) scores[c] += mean[f] * last[c][f];
  }
}

void nothing(void) {}

void echo(const float x[16], float y[16]) { memcpy(y, x, 16 * sizeof(float)); }

#ifdef _OPENMP
#include <arpa/inet.h>

/* Prints its port, and then speaks the daemon's datagrams. */
int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int server = socket(AF_INET, SOCK_DGRAM, 0), buffer = 4 << 20;
  setsockopt(server, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
  if (bind(server, (struct sockaddr*)&address, size) != 0 ||
      getsockname(server, (struct sockaddr*)&address, &size) != 0)
    return 1;
  make_weights();
  fprintf(stderr, "%d\n", ntohs(address.sin_port));
#pragma omp parallel
  for (;;) {
    struct {
      char header[16];
      unsigned char image[SIZE][SIZE];
    } request;
    struct {
      char header[16];
      float scores[CLASSES];
    } answer = {0};
    struct sockaddr_in client;
    socklen_t length = sizeof client;
    if (recvfrom(server, &request, sizeof request, 0, (struct sockaddr*)&client,
                 &length) != sizeof request)
      continue;
    memcpy(answer.header, request.header, sizeof answer.header);
    classify(request.image, answer.scores);
    sendto(server, &answer, sizeof answer, 0, (struct sockaddr*)&client,
           length);
  }
}
#endif
