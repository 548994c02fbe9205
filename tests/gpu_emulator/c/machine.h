/* The emulated machine, as a translated kernel sees it. `memory.c` and `threads.c` implement it. */
#pragma once
#include "types.h"

/* These are CUDA's own numbers, which its driver and its runtime share. */
enum status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  ILLEGAL_ADDRESS = 700,
  LAUNCH_TIMEOUT = 702,
  FAILED_ASSERTION = 710,
  MISALIGNED_ADDRESS = 716,
  INVALID_PC = 718,
  LAUNCH_FAILURE = 719,
};

enum { MAX_THREADS = 1024, STACK_SIZE = 1 << 17, PAGE_BITS = 12 };
#define ARENA_SIZE (1ull << 40)

struct dim3 { u32 x, y, z; };

struct kernel {
  void (*thread)(void **parameters);
  int threads_wait; /* For each other, so that each needs a stack of its own. */
  u32 max_threads, shared_size;
  const u32 *parameter_sizes; /* These end with 0. */
};

extern struct machine {
  u64 executed, executed_float64; /* Instructions of the last launch. Python reads these two. */
  struct dim3 tid, ntid, ctaid, nctaid;
  u32 thread; /* The running thread's number in its block. */
  u8 *arena;  /* All that a kernel may address lies here, but for its module's own variables. */
  u8 *is_allocated; /* One flag for each page of the arena. */
  u8 *stacks, *shared;
  u64 shared_size;
} machine;

/* This ends the launch. */
_Noreturn void fault(enum status status);

/* ---- Memory. As on a GPU, an access faults if it is misaligned or in a page that is not allocated. */

void *allocate(u64 size);

#define DEVICE_DATA __attribute__((section("device_data")))
extern u8 __start_device_data[] __attribute__((weak, visibility("hidden")));
extern u8 __stop_device_data[] __attribute__((weak, visibility("hidden")));

static __attribute__((noinline, unused)) void check_module_access(u64 address, u64 size) {
  if (address % size) fault(MISALIGNED_ADDRESS);
  if (address < (u64)__start_device_data || address >= (u64)__stop_device_data)
    fault(ILLEGAL_ADDRESS);
}

INLINE void *generic_access(u64 address, u64 size) {
  u64 offset = address - (u64)machine.arena;
  if (offset & (-ARENA_SIZE | (size - 1)) || !machine.is_allocated[offset >> PAGE_BITS])
    check_module_access(address, size);
  return (void *)address;
}

INLINE void *shared_access(u32 offset, u64 size) {
  if (offset % size) fault(MISALIGNED_ADDRESS);
  if (offset + size > machine.shared_size) fault(ILLEGAL_ADDRESS);
  return machine.shared + offset;
}

/* ---- Threads that wait for each other. A thread that has ended is not waited for. */

struct votes { u32 yes, no; };
struct meeting { u32 lanes; u64 values[32]; };

struct votes meet_block(int vote);
const struct meeting *meet_warp(u32 lanes, u64 value);
/* This gives the lanes that reach the same place in the code, once none can go further. */
u32 converged_lanes(u32 place);

INLINE u32 lane(void) { return machine.thread % 32; }

static inline u32 lanes_with(const struct meeting *meeting, u64 value) {
  u32 lanes = 0;
  for (u32 other = 0; other < 32; other++) lanes |= (u32)(meeting->values[other] == value) << other;
  return lanes & meeting->lanes;
}

enum shuffle { UP, DOWN, BFLY, IDX };

/* This gives the lane that `shfl` reads, or -1 if that is out of range. */
INLINE int shuffle_source(enum shuffle mode, u32 operand, u32 limits) {
  int own = lane(), distance = operand & 31, segment = limits >> 8 & 31;
  int limit = (own & segment) | (limits & 31 & ~segment);
  int source = mode == UP     ? own - distance
               : mode == DOWN ? own + distance
               : mode == BFLY ? own ^ distance
                              : (own & segment) | (distance & ~segment);
  return (mode == UP ? source >= limit : source <= limit) ? source : -1;
}
