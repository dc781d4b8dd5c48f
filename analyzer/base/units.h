/* Figures as they are reported. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

/* To a millionth; 0 if it is not finite. */
double rounded(double value);

/* With a unit that suits the size. Each result lasts for the next 15 calls. */
const char *say_time(double seconds);
const char *say_moment(double seconds); /* into a run, as "6 h 10 min" */
const char *say_bytes(double bytes);
const char *say_count(double count);
const char *plural(double count);

/* As people type them, in any case and with or without spaces: "90", "1.5m", "2 sec", "1h30m"; "500M", "1GiB". Each
 * gives a negative number for anything else. */
double parse_seconds(const char *text);
double parse_bytes(const char *text);

#endif
