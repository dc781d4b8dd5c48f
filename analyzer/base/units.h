/* Figures as they are reported. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

/* To a millionth; 0 if it is not finite. */
double rounded(double value);

/* With a unit that suits the size. Each result lasts for the next 15 calls. */
const char *say_time(double seconds);
const char *say_bytes(double bytes);
const char *say_count(double count);
const char *plural(double count);

#endif
