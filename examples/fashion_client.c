/* Sends Fashion-MNIST's test images to fashion_service.c over UDP, one at a
 * time, and prints the accuracy.
 *
 *   cc -O2 fashion_client.c -lz -o fashion_client
 *   ./fashion_client PORT [IMAGES] */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#ifndef DATA
#define DATA "/usr/share/datasets/fashion-mnist/"
#endif
#define HEADER 16
#define IMAGES 10000
#define PIXELS 784
#define CLASSES 10
#define RESOURCE_EXHAUSTED 8
#define DEADLINE_EXCEEDED 4

static void fail(const char* what) {
  fprintf(stderr, "fashion_client: %s\n", what);
  exit(1);
}

/* Reads a gzipped IDX file that must have this header, and this much after it.
 * Only a read to the end tests the checksum. */
static void read_idx(const char* path, const char* header, int header_size,
                     void* data, int size) {
  gzFile file = gzopen(path, "rb");
  if (file == NULL) fail("install dataset-fashion-mnist");
  char start[16];
  if (gzread(file, start, header_size) != header_size ||
      memcmp(start, header, header_size) != 0 ||
      gzread(file, data, size) != size || gzread(file, start, 1) != 0 ||
      gzclose(file) != Z_OK) {
    fprintf(stderr, "%s is damaged, or is not Fashion-MNIST's test set\n",
            path);
    exit(1);
  }
}

/* A read with a timeout fails if the process is stopped and continued. */
static ssize_t receive(int server, char* answer, size_t room) {
  for (;;) {
    ssize_t size = recv(server, answer, room, 0);
    if (size >= 0 || errno != EINTR) return size;
  }
}

/* Asks again if the daemon is too busy to meet its SLO. */
static int classify(int server, const char* request) {
  for (int attempt = 0; attempt < 1000; attempt++) {
    char answer[512] = {0};
    if (send(server, request, HEADER + PIXELS, 0) < 0 ||
        receive(server, answer, sizeof answer - 1) <= HEADER) {
      fail("the service does not answer");
    }
    if (answer[1] == 'E') {
      if (answer[HEADER] != RESOURCE_EXHAUSTED &&
          answer[HEADER] != DEADLINE_EXCEEDED)
        fail(answer + HEADER + 1);
      usleep(1000);
      continue;
    }
    float scores[CLASSES];
    memcpy(scores, answer + HEADER, sizeof scores);
    int best = 0;
    for (int c = 1; c < CLASSES; c++) {
      if (scores[c] > scores[best]) best = c;
    }
    return best;
  }
  fail("the service stays too busy");
  return -1;
}

int main(int argc, char** argv) {
  int count = argc > 2 ? atoi(argv[2]) : IMAGES;
  if (argc < 2 || count < 1) fail("give a UDP port, and at least 1 image");
  static unsigned char images[IMAGES][PIXELS], labels[IMAGES];
  read_idx(DATA "t10k-images-idx3-ubyte.gz",
           "\0\0\x08\x03\0\0\x27\x10\0\0\0\x1c\0\0\0\x1c", 16, images,
           sizeof images);
  read_idx(DATA "t10k-labels-idx1-ubyte.gz", "\0\0\x08\x01\0\0\x27\x10", 8,
           labels, sizeof labels);

  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_port = htons(atoi(argv[1])),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct timeval patience = {.tv_sec = 30};
  int server = socket(AF_INET, SOCK_DGRAM, 0);
  setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(server, (struct sockaddr*)&address, sizeof address) != 0)
    fail("cannot reach that port");

  char request[HEADER + PIXELS] = {'S', 'L', 1};
  int correct = 0, tested = 0;
  for (; tested < count && tested < IMAGES; tested++) {
    memcpy(request + HEADER, images[tested], PIXELS);
    correct += classify(server, request) == labels[tested];
    usleep(100);
  }
  printf("served accuracy: %.2f%%\n", 100.0 * correct / tested);
  return 0;
}
