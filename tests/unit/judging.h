/* Judges a server from the files in the scratch folder, without waiting and without a network. */
#ifndef JUDGING_H
#define JUDGING_H

#include "tests/unit/support.h"

#include "lib/causes/judgement.h"

/* What a ping gets. It starts as SF_NO. */
extern enum sf_tristate ping_result;
extern struct sf_server server;
extern struct sf_server_series series;

/* Takes the first reading of a series. */
void begin_series(const struct sf_where *where);
/* As if that time had passed, with the files as they are now. */
void let_pass(double seconds);
/* Takes another reading two seconds later, which must decide. */
enum sf_server_answer end_series(void);
enum sf_server_answer judged(const struct sf_where *where);

#endif
