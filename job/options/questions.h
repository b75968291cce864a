/* The options that ask questions and size the sketches. job/ask.h answers them. */
#ifndef SF_OPTIONS_QUESTIONS_H
#define SF_OPTIONS_QUESTIONS_H

#include "job/options/option.h"
#include "sketches/answer/questions.h"
#include "sketches/result/result.h"

void sf_questions_free(sf_questions *questions);

/* The questions themselves, and --confidence, --groups and --answers. */
sf_option_group sf_question_options(sf_questions *questions);
/* --sketch, --error and --exact. */
sf_option_group sf_sizing_options(sf_questions *questions);

/* Those of them that a comparison takes, and what it is asked without them. */
sf_option_group sf_comparison_options(sf_questions *questions);
sf_status sf_comparison_finish(sf_questions *questions, sf_error *error);

/* After parsing: adds the default and implied questions, and refuses wrong combinations. */
sf_status sf_questions_finish(sf_questions *questions, sf_error *error);
/* The same, for a scan: it also fills `recipe->specs`, except for `parts` and a filter's `items`. Sketches that
 * are kept may be asked more later. */
sf_status sf_questions_recipe(sf_questions *questions, bool is_kept, sf_recipe *recipe, sf_error *error);

/* Refuses a question that was spelled out and that this column cannot answer. */
sf_status sf_questions_check_column(const sf_questions *questions, const sf_schema_field *column, size_t parts,
                                    sf_error *error);
sf_status sf_questions_check_weights(const sf_questions *questions, bool is_weighted, sf_error *error);
/* Refuses questions that no column of a saved result can answer. */
sf_status sf_questions_check_result(const sf_questions *questions, const sf_result *result, sf_error *error);

#endif
