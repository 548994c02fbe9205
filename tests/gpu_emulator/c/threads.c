/* A launch runs one thread at a time, last first, since a GPU promises no order.

   A thread runs as a fiber, on a stack in device memory, where its local arrays can be addressed.
   `makecontext` starts each fiber once. After that they switch by `_longjmp`, which needs no
   system call. */
#define _GNU_SOURCE
#include <fenv.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "machine.h"

enum { MAX_SHARED = 1 << 20, MAX_PARAMETERS = 1 << 12, PARAMETER_SPACE = 1 << 17 };
enum state { READY, AT_BARRIER, IN_WARP_MEETING, CONVERGING, ENDED };

static struct fiber {
  jmp_buf start, resume;
  int exists, has_begun;
  enum state state;
  u32 awaited; /* The lanes of a warp's meeting, or the place where lanes converge. */
  u64 value;
  struct meeting meeting;
} fibers[MAX_THREADS];

static jmp_buf scheduler, launcher;
static const struct kernel *kernel;
static u8 *parameter_space;
static void *parameters[MAX_PARAMETERS];
static u32 thread_count;
static struct votes barrier_votes;

void fault(enum status status) { _longjmp(launcher, status); }

static struct dim3 position(u64 number, struct dim3 shape) {
  if (number < shape.x) return (struct dim3){number, 0, 0};
  return (struct dim3){number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
}

static void become(u32 thread) {
  machine.thread = thread;
  machine.tid = position(thread, machine.ntid);
}

/* ---- The threads' side */

/* Threads that never wait share the first fiber. */
static void fiber_main(void) {
  if (!_setjmp(fibers[machine.thread].start)) _longjmp(scheduler, 1);
  if (kernel->threads_wait) {
    kernel->thread(parameters);
  } else {
    for (u32 thread = thread_count; thread--;) {
      become(thread);
      kernel->thread(parameters);
    }
  }
  fibers[machine.thread].state = ENDED;
  _longjmp(scheduler, 1);
}

static struct fiber *wait(enum state state, u32 awaited, u64 value) {
  struct fiber *fiber = &fibers[machine.thread];
  fiber->state = state;
  fiber->awaited = awaited;
  fiber->value = value;
  if (!_setjmp(fiber->resume)) _longjmp(scheduler, 1);
  return fiber;
}

struct votes meet_block(int vote) {
  wait(AT_BARRIER, 0, vote);
  return barrier_votes;
}

const struct meeting *meet_warp(u32 lanes, u64 value) {
  if (!(lanes >> lane() & 1)) fault(LAUNCH_FAILURE); /* PTX leaves this undefined. */
  return &wait(IN_WARP_MEETING, lanes, value)->meeting;
}

u32 converged_lanes(u32 place) { return wait(CONVERGING, place, 0)->meeting.lanes; }

/* ---- The scheduler's side */

static void create_fiber(u32 thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = machine.stacks + (u64)thread * STACK_SIZE;
  context.uc_stack.ss_size = STACK_SIZE;
  makecontext(&context, fiber_main, 0);
  machine.thread = thread;
  fibers[thread].exists = 1;
  if (!_setjmp(scheduler)) setcontext(&context);
}

/* This returns when the thread waits or ends. */
static void run_thread(u32 thread) {
  struct fiber *fiber = &fibers[thread];
  if (!fiber->exists) create_fiber(thread);
  become(thread);
  if (_setjmp(scheduler)) return;
  if (fiber->has_begun) _longjmp(fiber->resume, 1);
  fiber->has_begun = 1;
  _longjmp(fiber->start, 1);
}

/* This wakes the lanes that wait as `caller` does, unless one that they await is elsewhere. */
static int hold_meeting(struct fiber *warp, u32 lanes, const struct fiber *caller) {
  struct meeting meeting = {0};
  for (u32 i = 0; i < lanes; i++) {
    if (warp[i].state == caller->state && warp[i].awaited == caller->awaited) {
      meeting.lanes |= 1u << i;
      meeting.values[i] = warp[i].value;
    } else if (caller->state == IN_WARP_MEETING && caller->awaited >> i & 1 && warp[i].state != ENDED) {
      return 0;
    }
  }
  for (u32 i = 0; i < lanes; i++) {
    if (meeting.lanes >> i & 1) {
      warp[i].meeting = meeting;
      warp[i].state = READY;
    }
  }
  return 1;
}

/* This returns when no thread of the warp can go further. */
static void run_warp(u32 first, u32 lanes) {
  struct fiber *warp = &fibers[first];
  for (int woken = 1; woken;) {
    woken = 0;
    for (u32 i = lanes; i--;)
      if (warp[i].state == READY) run_thread(first + i);
    for (u32 i = 0; i < lanes; i++)
      if (warp[i].state == IN_WARP_MEETING || warp[i].state == CONVERGING)
        woken |= hold_meeting(warp, lanes, &warp[i]);
  }
}

static void run_block(void) {
  u32 count = kernel->threads_wait ? thread_count : 1;
  memset(machine.shared, 0xCD, machine.shared_size); /* A GPU does not clear it either. */
  for (u32 thread = 0; thread < count; thread++) {
    fibers[thread].state = READY;
    fibers[thread].has_begun = 0;
  }
  do {
    for (u32 warp = (count + 31) / 32; warp--;)
      run_warp(32 * warp, count - 32 * warp < 32 ? count - 32 * warp : 32);
    barrier_votes = (struct votes){0, 0};
    for (struct fiber *fiber = fibers; fiber < fibers + count; fiber++) {
      if (fiber->state == ENDED) continue;
      if (fiber->state != AT_BARRIER) fault(LAUNCH_TIMEOUT); /* A GPU would hang. */
      barrier_votes.yes += fiber->value;
      barrier_votes.no += !fiber->value;
      fiber->state = READY;
    }
  } while (barrier_votes.yes + barrier_votes.no);
}

static void copy_parameters(void **given) {
  u8 *place = parameter_space;
  for (u32 i = 0; kernel->parameter_sizes[i]; i++) {
    parameters[i] = memcpy(place, given[i], kernel->parameter_sizes[i]);
    place += (kernel->parameter_sizes[i] + 15) / 16 * 16;
  }
}

/* `shape` holds the three sizes of the grid and then those of a block. */
enum status launch(const struct kernel *launched, const u32 *shape, u32 shared_size, void **given) {
  if (!machine.stacks) {
    machine.stacks = allocate((u64)MAX_THREADS * STACK_SIZE);
    machine.shared = allocate(MAX_SHARED);
    parameter_space = allocate(PARAMETER_SPACE);
  }
  if (!machine.stacks || !machine.shared || !parameter_space) return LAUNCH_FAILURE;
  kernel = launched;
  machine.nctaid = (struct dim3){shape[0], shape[1], shape[2]};
  machine.ntid = (struct dim3){shape[3], shape[4], shape[5]};
  machine.shared_size = (u64)kernel->shared_size + shared_size;
  machine.executed = machine.executed_float64 = 0;
  u64 blocks = (u64)shape[0] * shape[1] * shape[2], threads = (u64)shape[3] * shape[4] * shape[5];
  if (!blocks || shape[0] >> 31 || shape[1] >> 16 || shape[2] >> 16) return INVALID_VALUE;
  if (!threads || threads > kernel->max_threads || machine.shared_size > MAX_SHARED)
    return INVALID_VALUE;
  thread_count = threads;
  copy_parameters(given);

  /* The caller may be flushing subnormals or rounding upward, which would not affect a GPU. */
  static fenv_t callers_mode;
  fegetenv(&callers_mode);
  fesetenv(FE_DFL_ENV);
  enum status status = _setjmp(launcher);
  if (status == SUCCESS) {
    for (u64 block = blocks; block--;) {
      machine.ctaid = position(block, machine.nctaid);
      run_block();
    }
  }
  fesetenv(&callers_mode);
  return status;
}
