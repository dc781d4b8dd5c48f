/* The analysis that runs beside a job: it summarizes each part of a recording, and writes each interval's metrics. */
#ifndef CLI_FOLLOW_H
#define CLI_FOLLOW_H

struct follow_orders {
    const char *recording; /* its folder */
    const char *metrics;   /* or NULL */
    double every_s;
};

/* Its input is a pipe from the supervisor: a byte says that a chunk has closed, and its end that the recording has. */
int follow_recording(const struct follow_orders *orders);

#endif
