/* Device memory is one reserved range of the host's, in which no address is ever used twice. */
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>

#include "machine.h"

enum { PAGE = 1 << PAGE_BITS, HOST_PAGE = 1 << 16 /* No host's page is larger. */ };
enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

struct machine machine;
static u64 used = HOST_PAGE;

static u64 round_up(u64 size, u64 unit) { return (size + unit - 1) / unit * unit; }

static void mark(u8 *start, u64 size, int is_allocated) {
  u8 *flags = machine.is_allocated + (start - machine.arena) / PAGE;
  memset(flags, is_allocated, round_up(size, PAGE) / PAGE);
}

/* This gives NULL if the host has no room. */
void *allocate(u64 size) {
  if (!machine.arena) {
    u8 *arena = mmap(0, ARENA_SIZE, PROT_NONE, ANONYMOUS, -1, 0);
    u8 *flags = mmap(0, ARENA_SIZE / PAGE, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED || flags == MAP_FAILED) return 0;
    machine.arena = arena;
    machine.is_allocated = flags;
  }
  u8 *start = machine.arena + used;
  u64 whole = round_up(size, HOST_PAGE);
  if (whole + HOST_PAGE > ARENA_SIZE - used || mprotect(start, whole, PROT_READ | PROT_WRITE))
    return 0;
  used += whole + HOST_PAGE; /* The gap catches an access past the end. */
  mark(start, size, 1);
  return start;
}

void release(u8 *start, u64 size) {
  mark(start, size, 0);
  if (size) mmap(start, round_up(size, HOST_PAGE), PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0);
}

int is_allocated(u8 *start, u64 size) {
  u64 offset = start - machine.arena;
  if (!machine.arena || offset >= ARENA_SIZE || size > ARENA_SIZE - offset) return 0;
  u64 first = offset / PAGE, end = round_up(offset + size, PAGE) / PAGE;
  return !memchr(machine.is_allocated + first, 0, end - first);
}
