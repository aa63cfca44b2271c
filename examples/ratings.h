/* Reads a MovieLens-style file: a user, an item and a rating on each line, and
 * perhaps more columns, apart by "::", tabs, semicolons, commas or spaces. A
 * first line of headings may name the three columns, in any order, and must if
 * there are more. Anything doubtful ends the program with a message that names
 * the line. */
#ifndef SLUICE_EXAMPLES_RATINGS_H_
#define SLUICE_EXAMPLES_RATINGS_H_

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "synthetic.h"

enum { MAX_ID = 50000000, MAX_LINE = 4096, MAX_COLUMNS = 64 };
enum { USER, ITEM, VALUE, ROLES, TIME };

typedef struct {
  int user, item;
  float value;
} Rating;

typedef struct {
  FILE* file;
  const char* path;
  int line;
  const char* separator;
  int columns, column_of[ROLES];
} Table;

static Rating* resize(Rating* old, size_t count) {
  return checked(realloc(old, (count + 1) * sizeof *old));
}

static void refuse(const Table* table, const char* problem, const char* text) {
  fprintf(stderr, "%s:%d: %s%s\n", table->path, table->line, problem, text);
  exit(1);
}

/* A line ends with LF, CR LF or CR. Returns 0 at the end of the file. */
static int read_line(Table* table, char* line) {
  int length = 0, c;
  table->line++;
  while ((c = getc(table->file)) != EOF && c != '\n' && c != '\r') {
    if (c == '\0') refuse(table, "not plain text; save it as UTF-8", "");
    if (length == MAX_LINE - 1) refuse(table, "the line is too long", "");
    line[length++] = (char)c;
  }
  if (ferror(table->file)) refuse(table, "cannot read: ", strerror(errno));
  if (c == '\r' && (c = getc(table->file)) != '\n') ungetc(c, table->file);
  line[length] = '\0';
  return length > 0 || c != EOF;
}

static const char* find_separator(const char* line) {
  static const char* const separators[] = {"::", "\t", ";", ","};
  for (int s = 0; s < 4; s++) {
    if (strstr(line, separators[s])) return separators[s];
  }
  return " ";
}

/* Cuts the line into fields without their quotes and outer spaces. */
static int split(const Table* table, char* at, char** fields) {
  for (int count = 0;;) {
    if (count == MAX_COLUMNS) refuse(table, "too many columns", "");
    at += strspn(at, " ");
    if (*at == '\0' && *table->separator == ' ') return count;
    char* rest = at;
    if (*at == '"') {
      do {
        rest = strchr(rest + 1, '"');
        if (!rest) refuse(table, "a quote is not closed: ", at);
      } while (*++rest == '"');
    }
    char* next = strstr(rest, table->separator);
    char* end = next ? next : rest + strlen(rest);
    while (end > at && end[-1] == ' ') end--;
    if (*at == '"' && end == rest) at++, end--;
    *end = '\0';
    fields[count++] = at;
    if (!next) return count;
    at = next + strlen(table->separator);
  }
}

static int role_of(char* heading) {
  for (char* c = heading; *c; c++) *c = (char)tolower((unsigned char)*c);
  if (strstr(heading, "time") || strstr(heading, "date")) return TIME;
  if (strstr(heading, "rating") || strstr(heading, "score")) return VALUE;
  if (strstr(heading, "item") || strstr(heading, "movie")) return ITEM;
  return strstr(heading, "user") ? USER : ROLES;
}

/* Returns whether the first line holds headings, rather than any number. */
static int read_headings(Table* table, char** fields) {
  for (int c = 0; c < table->columns; c++) {
    if (isdigit((unsigned char)fields[c][strspn(fields[c], "+-.")])) return 0;
  }
  int found[TIME + 1] = {0};
  int is_in_order = *fields[0] != '\0' && table->columns == ROLES;
  for (int c = 0; c < table->columns; c++) {
    const int role = role_of(fields[c]);
    if (found[role]++ > 0 || role >= ROLES) continue;
    table->column_of[role] = c;
    is_in_order &= c == role;
  }
  if ((!is_in_order || found[TIME] > 0) &&
      (found[USER] != 1 || found[ITEM] != 1 || found[VALUE] != 1))
    refuse(table, "name one column each user, item and rating", "");
  return 1;
}

/* Takes a decimal comma too. Gives NaN if the text is not one number. */
static double parse_number(char* text) {
  char* end;
  char* comma = strchr(text, ',');
  if (comma) *comma = '.';
  const double number = strtod(text, &end);
  if (comma) *comma = ',';
  return end == text || *end != '\0' || strpbrk(text, "xX") ? NAN : number;
}

/* An id may be saved as a float, but "12.000" may also be twelve thousand. */
static int parse_id(const Table* table, char* text) {
  const double id = parse_number(text);
  const char* point = strpbrk(text, ".,");
  if (!(id >= 0 && id < MAX_ID) || id != floor(id) ||
      (point && strcmp(point + 1, "000") == 0))
    refuse(table, "expected a user or an item (0 to 49999999), not: ", text);
  return (int)id;
}

static float parse_value(const Table* table, char* text) {
  const float value = (float)parse_number(text);
  if (!isfinite(value)) refuse(table, "expected a rating, not: ", text);
  return value;
}

static Rating* read_ratings(const char* path, int* count) {
  Table table = {fopen(path, "rb"), path, 0, NULL, 0, {USER, ITEM, VALUE}};
  if (!table.file) {
    fprintf(stderr, "cannot open %s: %s\n", path, strerror(errno));
    exit(1);
  }
  Rating* ratings = NULL;
  char line[MAX_LINE];
  while (read_line(&table, line)) {
    char* text = line + (strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    if (text[strspn(text, " \t,;")] == '\0') continue;
    const int is_first = table.columns == 0;
    if (is_first && *text == '#') text++; /* As NumPy writes headings. */
    if (*count == 0) table.separator = find_separator(text);
    char* fields[MAX_COLUMNS];
    const int columns = split(&table, text, fields);
    if (columns < ROLES)
      refuse(&table, "expected a user, an item and a rating", "");
    if (is_first) table.columns = columns;
    if (columns != table.columns)
      refuse(&table, "not as many columns as on the first line", "");
    if (is_first && read_headings(&table, fields)) continue;
    if ((*count & (*count - 1)) == 0)
      ratings = resize(ratings, 2 * (size_t)*count);
    ratings[(*count)++] =
        (Rating){parse_id(&table, fields[table.column_of[USER]]),
                 parse_id(&table, fields[table.column_of[ITEM]]),
                 parse_value(&table, fields[table.column_of[VALUE]])};
  }
  fclose(table.file);
  return ratings;
}

#endif /* SLUICE_EXAMPLES_RATINGS_H_ */
