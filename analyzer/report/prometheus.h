/* The rows of metrics.c in Prometheus's text format. */
#ifndef REPORT_PROMETHEUS_H
#define REPORT_PROMETHEUS_H

#include "report/json.h"

char *prometheus_text(const json_t *rows);

#endif
