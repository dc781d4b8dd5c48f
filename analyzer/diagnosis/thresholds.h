/* The figures at which a judgement changes, with their reasons. A rule's own are in its file. */
#ifndef DIAGNOSIS_THRESHOLDS_H
#define DIAGNOSIS_THRESHOLDS_H

/* The verdict */
#define STALL_SHARE 0.1    /* of training: a perfect loader would gain less than runs differ by */
#define MOSTLY_MISSING 0.5 /* of a trace: too much for any verdict but a failure */
#define PARTLY_MISSING 0.1 /* too much to clear the loader, as the missing part may hold its waits */

/* Charging a wait */
#define SLOW_FETCH 4         /* times the median fetch: more than samples of one dataset usually differ by */
#define NOTICEABLE_S 0.005   /* the scheduler alone delays a thread by less */
#define KEEPS_UP 1.1         /* workers whose mean rate is within this of the loop's are not too slow as such */
#define BURST_STEP 0.25      /* of the mean step: a shorter one is the loop collecting batches, and no step */
#define HAND_OVER_SIDES 2    /* a hand-over costs the worker about as much CPU time as it costs the trainer */
#define PINNING_EXPLAINS 0.5 /* of the hand-over: with that much in pin_memory, nothing else can be the larger part */
#define NOTABLE_STEAL 0.05   /* of the cores' busy time: one tick of the kernel's count can be a few hundredths */
#define RESUMING_S 0.1       /* a process may be at work again for this long before its tracer notes the stop's end */

/* Queueing for a core */
#define OWN_LOAD 0.7       /* workers that use this share of the cores are queueing behind each other */
#define THROTTLED 0.25     /* of the time that one worker queued: a quota that is merely touched explains less */
#define THREADS_PER_CORE 2 /* a worker has a feeder thread beside its own, and that is no pool */
#define PINNED_APART 1.2   /* times one worker's cores: workers that use more than that have different ones */
#define GREEDY_TRAINER 3   /* a trainer that uses one core in this many is the workers' competitor */

/* More workers */
#define USABLE_CORE 0.35       /* less than this free is none: a worker would take it from the others */
#define MOST_GROWTH 4          /* a trace says too little about more than this many times the workers */
#define LEAST_CORES_EACH 0.05  /* even a worker that only waits hands batches over */
#define SHORTEST_STEP_S 1e-4   /* a loop with no step still has to take its batches */
#define LEAST_TRAINER_CPU 0.25 /* of the trainer's mean load: what its loops are taken to use at the least */

/* Failures */
#define HANG_S 3           /* without progress, where earlier batches or the kind of wait make that plain */
#define DOUBTFUL_HANG_S 15 /* where they do not: a first batch or a checkpoint may well take seconds */
#define HANG_USUAL 10      /* times the usual fetch, wait or step: far beyond a slow one */
#define HANG_LONGEST 2     /* times the longest so far, which did end */
#define USUAL_AFTER 3      /* batches, before which nothing is usual */
#define LATELY_S 10       /* what a thread is doing is what it did in this time, so that one that polls has one state */
#define NARROW_STACKS 6   /* a loop that polls or spins has no more, */
#define NARROW_SHARE 0.95 /* and they hold this much of its time. Work spreads over many */
#define SILENT_S 5        /* a process writes each second, and a live trace's buffers are up to 2.5 s apart */
#define FEWEST_FAILURES 3 /* of a call, in a hang: fewer are no retries */
#define SIGNAL_GRACE_S 300   /* a scheduler's warning comes at most this long before the job's end */
#define NEAR_DEATH_S 5       /* the recorder reads the memory each second, and a process's last event may be as old */
#define SHORT_MEMORY 0.1     /* of the limit: daemons that kill before the kernel does begin below this */
#define SPARE_DESCRIPTORS 12 /* a process frees a few while its error travels, before they are counted */
#define SHM_FULL_TENTHS 9    /* SIGBUS has other causes, so /dev/shm must be nearly full as well */

/* Memory */
#define LARGEST_FALL 0.25     /* of the growth: batches in flight give memory back, and a leak does not */
#define GROWTH_KB 50000       /* allocators and lazy imports account for less */
#define LONGEST_FILLING_S 300 /* of a shuffle buffer that gives samples as it fills */
#define STEADY_GROWTH 0.15    /* of the growth, in each of the later thirds of a life: a cache that fills levels off */

/* Ranks */
#define MUCH_MORE 2        /* the straggler waits this many times as long as a rank that it holds up */
#define COLLECTIVE_DEPTH 4 /* frames: a collective that is further out has called something else */
#define HELD_UP 0.5        /* of the time that ranks were ahead: they lost most of it, though load blurs each step */
#define MOST_DRIFT 0.2     /* of that time, between two ranks over all steps: their start and end account for less */
#define LONGEST_ROUND 64   /* batches between two meetings of the ranks: few jobs accumulate gradients over more */
#define CLEARLY_BETTER 1.2 /* longer rounds always blur less, so they must explain this many times as much */
#define FEWEST_ROUNDS 5    /* with long waits and with short ones: the median of fewer may be a first or a last step */
#define HIDDEN_WAIT 0.25   /* of a longer wait: a round that grows by less had time to spare */
#define EQUALLY_SLOW 0.75  /* of the straggler's wait: if the others would wait that long, mending it gains little */
#define IN_TURN 1.5        /* times a slow rank's own wait: two ranks that never wait in the same step reach only 2 */
#define MOSTLY_LATEST 0.75 /* of the time that ranks lost: a few that cause this much are named */

/* Frames, steps and threads */
#define MOSTLY_IN_CALL 0.6      /* of a line: then the call stands for it */
#define NOTABLE_SPOT 0.03       /* of a profile: less is a sample or two in a short run */
#define FEWEST_STEP_SAMPLES 10  /* fewer stack samples say nothing of the steps' shares */
#define NOTABLE_TARGET 0.01     /* of a cause's seconds: only slow calls are in the trace, so little is telling */
#define TARGET_SECONDS 10       /* and of no more than this, as the trace keeps only so many calls per second */
#define IDLE_THREAD_NS 20000000 /* a thread that did less was only started and ended */
#define STARTUP_SLACK 1.2       /* samples that outweigh the start-up by more than this factor, */
#define STARTUP_SLACK_S 0.2     /* and these seconds, include some from after it */

/* Traps. Each rule has more of its own. */
#define TELLING 0.3          /* of a finding's stacks or seconds: enough that the fix would be felt */
#define TRIFLE 0.01          /* of the loop: a finding that costs less gets no advice */
#define COSTLY_TRAP 0.05     /* of the loop: a trap that costs less is not worth the user's time */
#define SHORTEST_TRAP_S 0.08 /* of waiting for a fetch's trap: less is a few samples, which may fall anywhere */
#define FAR_MORE 8           /* times what is delivered: a random crop or a format's overhead explains less */

/* Advice on a hand-over */
#define MANY_ARRAYS 8   /* of a batch: a few take a millisecond or two */
#define LARGE_BATCH 4e6 /* bytes: from here on, they cost more than the messages */

/* GPUs */
#define SHORTEST_GPU_S 3     /* of loops: NVML's figure is up to a second old, and of up to a second */
#define GPU_MEASURED 0.8     /* of the loops, for their idle time to be known */
#define GPU_UNUSED 0.01      /* NVML counts in whole percent */
#define GPU_SHARED_SHARE 0.1 /* of that time: with less, a stranger's work cannot have hidden a stall */

/* Change over time */
#define FELT_WAIT 0.25   /* of a step: a wait that is well below this is as good as none, however it varies */
#define LASTING_CHANGE 2 /* times the wait and that much of a step: load on a machine explains less, */
#define BRIEF_CHANGE 3   /* and this for less than */
#define LASTING_S 60
#define FEWEST_SLICES 3 /* of a stretch: one slow batch is no change */
#define SHORTEST_STRETCH_S 0.5
#define LEAST_SLOWDOWN_S 1.5 /* of further waiting */
#define MOST_RISES 3         /* more are the job's own rhythm, unless one lasts for */
#define INCIDENT_S 300

/* Predictions */
#define NEAR_BEST 1.05      /* within the simulation's error, so the cheaper setting is the better */
#define RERUN_ERROR 0.08    /* of a loop, by which two runs differ; and of a gain, which new costs may take */
#define GAIN_ERROR 0.25     /* of the gain, on top of that: a replay is right where nothing changes */
#define LARGEST_ERROR 0.3   /* of a predicted loop, for both together: no measured one was further off */
#define LEAST_GAIN 0.03     /* of the loop, at the worse end of the range: runs differ by as much */
#define CROWDED_CORES 0.75  /* of their speed, when all are busy */
#define CROWDED_THREADS 0.6 /* the same, under a step that uses */
#define THREADED_STEP 1.2   /* more than this many cores */
#define CPU_BOUND 0.6       /* cores that a worker uses */
#define STILL_GAINING 0.99  /* of the loop with fewer workers: above it, more are not worth simulating */
#define NOTABLE_PART 0.2    /* of the fetches' time or of the cores: enough to move a prediction */
#define POOR_FIT 0.15       /* between the loop and the simulation of its own setting: the error that is promised */
#define FEWEST_KNOWN 0.9    /* of the fetches: the missing ones get the mean, which hides slow batches */

/* Comparisons */
#define STANDARD_ERRORS 3      /* that a change must exceed: several figures are tested at once */
#define LEAST_CHANGE 0.05      /* and this much of the figure, for what differs between runs and not within one */
#define LEAST_CHANGE_S 0.00005 /* and this much time, which is about what the probes can resolve */
#define SINGLE_CHANGE 0.25     /* a figure without a spread must change by this much, */
#define SINGLE_CHANGE_S 0.1    /* and by this much time: start-ups differ by that with the page cache */
#define MOVED_SHARE 0.1        /* of an iteration, for a cause or a frame: samples are too few to show less */
#define WARMING 3              /* times the upper quartile: an early iteration that is slower belongs to the warm-up */

#endif
