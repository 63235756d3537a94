/* Holds a Requantize in plain C to test vectors: bench vectors/Requantize_*
   It assumes a little-endian machine. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads a file of a case whole, with a zero after it. */
static void *slurp(const char *folder, const char *name, long *size) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "rb");
  if (!file) perror(path), exit(2);
  fseek(file, 0, SEEK_END);
  *size = ftell(file);
  rewind(file);
  char *data = calloc(*size + 1, 1);
  if (!data || fread(data, 1, *size, file) != (size_t)*size) perror(path), exit(2);
  fclose(file);
  return data;
}

/* Returns the integer after a key of case.json. */
static int64_t member(const char *json, const char *key) {
  const char *found = strstr(json, key);
  if (!found) fprintf(stderr, "the case has no %s\n", key), exit(2);
  return strtoll(found + strlen(key), NULL, 10);
}

static int8_t requantize(int32_t x, int64_t multiplier, int64_t shift) {
  const int64_t scaled = (x * multiplier + ((int64_t)1 << shift) / 2) >> shift;
  return scaled < -128 ? -128 : scaled > 127 ? 127 : scaled;
}

int main(int count, char **folders) {
  int failures = 0;
  for (int at = 1; at < count; ++at) {
    long ignored, bytes, size, wrong = 0;
    char *json = slurp(folders[at], "case.json", &ignored);
    int32_t *x = slurp(folders[at], "input_0.bin", &bytes);
    int8_t *y = slurp(folders[at], "output_0.bin", &size);
    if (bytes != 4 * size) fprintf(stderr, "%s: the sizes differ\n", folders[at]), exit(2);
    const int64_t multiplier = member(json, "\"Multiplier\":"), shift = member(json, "\"Shift\":");
    for (long i = 0; i < size; ++i) wrong += requantize(x[i], multiplier, shift) != y[i];
    printf("%s: %ld of %ld wrong\n", folders[at], wrong, size);
    failures += wrong > 0;
    free(json), free(x), free(y);
  }
  return failures > 0;
}
