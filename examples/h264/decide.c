// Chooses a macroblock's mode by rate and distortion: each serious candidate is transformed, quantised and counted.
// Motion is exact here. Samples and levels are those of these trials, which the transform stage improves upon.
#include <limits.h>

#include "intra.h"
#include "residual.h"
#include "stages.h"
#include "syntax.h"

typedef struct {
  Mode mode;
  Samples samples;  // the prediction, but for the luma of Intra 4x4, which is reconstructed
  Residual residual;
  Cost cost;
} Trial;

typedef struct {
  Coding coding;
  int picture_type;
  const Area *area;
  Surroundings around;
  Motion inferred;
  Trial trials[2];
  int best;
} Contest;

static Trial *best_trial(Contest *contest) { return &contest->trials[contest->best]; }
static Trial *next_trial(Contest *contest) { return &contest->trials[!contest->best]; }

static Cost luma_error(const Contest *contest, const Samples *samples) {
  return cost_of_error(ssd(contest->coding.source->at[0], samples->at[0], 16, 16));
}

static Cost chroma_error(const Contest *contest, const Samples *samples) {
  return CHROMA_WEIGHT * cost_of_error(ssd(contest->coding.source->at[CHROMA_LINE], samples->at[CHROMA_LINE], 16, 8));
}

// Adds the header's bits to the next trial, and one for ending a run of skips, and keeps it if it is the best so far.
static void submit(Contest *contest) {
  Trial *trial = next_trial(contest);
  int bits = trial->mode.kind == SKIP ? 0 : header_bits(contest->picture_type, &trial->mode, &trial->residual) + 1;
  trial->cost += (Cost)bits * contest->coding.bit_cost;
  if (trial->cost < best_trial(contest)->cost) contest->best = !contest->best;
}

// The next trial has its mode and its prediction.
static void try_inter(Contest *contest) {
  Trial *trial = next_trial(contest);
  trial->cost = luma_error(contest, &trial->samples) + chroma_error(contest, &trial->samples);
  trial->cost += code_inter_luma(&contest->coding, &trial->samples, &trial->residual);
  trial->cost += code_chroma(&contest->coding, &trial->samples, false, &trial->residual);
  submit(contest);
}

// Makes a candidate into a mode, now that the predicted vectors are known. A part takes those instead of its own, or in
// a B picture the inferred ones, where that is cheaper. Returns the cost in SATD.
static int fit(const Contest *contest, const Candidate *candidate, Mode *mode) {
  const Settings *settings = contest->coding.settings;
  int shape = candidate->shape, sum = 0;
  *mode = (Mode){.kind = INTER, .shape = shape, .motion.present = true};
  for (int index = 0; index < part_count(shape); index++) {
    Part part = part_of(shape, index);
    Move move = move_of(&candidate->motion, first_quadrant(part)), predicted = {.lists = move.lists};
    int least_bits = part_type_bits(contest->picture_type, shape, move.lists), bits = least_bits;
    for (int list = 0; list < 2; list++) {
      if (!uses(move.lists, list)) continue;
      predicted.vectors[list] = predict_vector(&contest->around, &mode->motion, part, list);
      bits += vector_bits(move.vectors[list], predicted.vectors[list]);
      least_bits += 2;
    }
    int cost = candidate->errors[index] + satd_of_bits(settings, bits);
    if (bits > least_bits && can_move(contest->area, predicted)) {
      int other = move_satd(contest->area, contest->coding.source, part, predicted) + satd_of_bits(settings, least_bits);
      if (other < cost) cost = other, move = predicted;
    }
    Move inferred = move_of(&contest->inferred, index);
    if (shape == SHAPE_8X8 && contest->picture_type == B_PICTURE && can_move(contest->area, inferred)) {
      int other = move_satd(contest->area, contest->coding.source, part, inferred) + satd_of_bits(settings, 3);
      if (other < cost) cost = other, move = inferred, mode->direct_quadrants |= 1 << index;
    }
    for (int list = 0; list < 2; list++)
      mode->differences[list][index] = (Vector){move.vectors[list].x - predicted.vectors[list].x,
                                                move.vectors[list].y - predicted.vectors[list].y};
    set_move(&mode->motion, part, move);
    sum += cost;
  }
  return sum;
}

// Tries skipping, and the same motion with a residual. Returns the SATD.
static int try_inferred(Contest *contest) {
  Trial *skip = next_trial(contest);
  if (!predict_inter(contest->area, &contest->inferred, true, &skip->samples)) return INT_MAX;
  skip->mode = (Mode){.kind = SKIP, .may_skip = true, .motion = contest->inferred};
  skip->cost = luma_error(contest, &skip->samples) + chroma_error(contest, &skip->samples);
  clear_residual(&skip->residual);
  submit(contest);

  Trial *coded = next_trial(contest);
  coded->samples = skip->samples;
  coded->mode = skip->mode;
  coded->mode.kind = contest->picture_type == B_PICTURE ? DIRECT : INTER;
  if (coded->mode.kind == INTER) {
    Vector own = contest->inferred.vectors[0][0];
    Vector predicted = predict_vector(&contest->around, &contest->inferred, part_of(SHAPE_16X16, 0), 0);
    coded->mode.differences[0][0] = (Vector){own.x - predicted.x, own.y - predicted.y};
  }
  int error = satd(contest->coding.source->at[0], unblended(skip->samples.at[0]), 16, 16);
  try_inter(contest);
  return error;
}

static bool is_same_motion(const Motion *a, const Motion *b) {
  return !memcmp(a->vectors, b->vectors, sizeof a->vectors) && !memcmp(a->lists, b->lists, sizeof a->lists);
}

static void try_proposal(Contest *contest, const Proposal *proposal) {
  enum { MOST = sizeof proposal->candidates / sizeof *proposal->candidates };
  Mode modes[MOST];
  int costs[MOST], least = try_inferred(contest);
  for (int i = 0; i < proposal->count; i++) {
    const int *errors = proposal->candidates[i].errors;
    bool hopeless = (errors[0] + errors[1] + errors[2] + errors[3]) * 7 / 8 > least;
    costs[i] = hopeless ? INT_MAX : fit(contest, &proposal->candidates[i], &modes[i]);
    least = min(least, costs[i]);
  }
  for (int i = 0; i < proposal->count; i++) {
    if (costs[i] - costs[i] / 8 > least || is_same_motion(&modes[i].motion, &contest->inferred)) continue;
    Trial *trial = next_trial(contest);
    trial->mode = modes[i];
    predict_inter(contest->area, &modes[i].motion, true, &trial->samples);
    try_inter(contest);
  }
}

// Starts an intra trial with the chroma mode of least SATD.
static void start_intra(Contest *contest, const Border borders[2], Trial *trial) {
  int least = INT_MAX;
  trial->mode = (Mode){.motion.present = true};
  for (int mode = 0; mode < PLANE_MODES; mode++) {
    if (!allows_mode(borders, mode)) continue;
    predict_chroma_planes(borders, mode, &trial->samples);
    int cost = satd(contest->coding.source->at[CHROMA_LINE], unblended(trial->samples.at[CHROMA_LINE]), 16, 8) +
               satd_of_bits(contest->coding.settings, mode == DC ? 1 : 3);
    if (cost < least) least = cost, trial->mode.chroma_mode = mode;
  }
  predict_chroma_planes(borders, trial->mode.chroma_mode, &trial->samples);
  trial->cost = chroma_error(contest, &trial->samples) +
                code_chroma(&contest->coding, &trial->samples, true, &trial->residual);
}

static void try_intra_16x16(Contest *contest, const Border *border) {
  Trial *trial = next_trial(contest);
  int least = INT_MAX;
  trial->mode.kind = INTRA_16X16;
  for (int mode = 0; mode < PLANE_MODES; mode++) {
    if (!allows_mode(border, mode)) continue;
    predict_luma_plane(border, mode, &trial->samples);
    int cost = satd(contest->coding.source->at[0], unblended(trial->samples.at[0]), 16, 16);
    if (cost < least) least = cost, trial->mode.luma_mode = mode;
  }
  predict_luma_plane(border, trial->mode.luma_mode, &trial->samples);
  trial->cost += luma_error(contest, &trial->samples) + code_intra_luma(&contest->coding, &trial->samples, &trial->residual);
  submit(contest);
}

// Clause 8.3.1.1.
static int predict_block_mode(const Coding *coding, const Mode *mode, int block) {
  if ((block % 4 == 0 && !coding->left->motion.present) || (block < 4 && !coding->above->motion.present)) return DC;
  return min(block % 4 ? mode->block_modes[block - 1] : coding->left->block_modes[block + 3],
             block >= 4 ? mode->block_modes[block - 4] : coding->above->block_modes[block + 12]);
}

// Reconstructs a block in the best of the listed modes and the predicted one. Returns the cost but for the mode's bits.
static Cost choose_block_mode(const Coding *coding, const Border *border, int block, unsigned listed, Trial *trial) {
  const uint8_t *source = (const uint8_t *)coding->source + block_offset(block);
  uint8_t *samples = (uint8_t *)&trial->samples + block_offset(block);
  int predicted = trial->mode.predicted_modes[block] = predict_block_mode(coding, &trial->mode, block);
  Cost least = INT64_MAX, least_without_mode = 0;
  Levels levels;
  Rim rim;
  find_rim(border, &trial->samples, block, &rim);
  for (unsigned left = (listed | 1u << predicted) & rim.modes; left; left &= left - 1) {
    int mode = __builtin_ctz(left);
    predict_block(&rim, mode, samples);
    Cost cost = cost_of_error(ssd(source, samples, 4, 4)) + code_block(coding, samples, block, &trial->residual);
    Cost with_mode = cost + (mode == predicted ? 0 : 3 * coding->bit_cost);
    if (with_mode >= least) continue;
    least = with_mode, least_without_mode = cost;
    levels = trial->residual.blocks[block];
    trial->mode.block_modes[block] = mode;
  }
  trial->residual.blocks[block] = levels;
  predict_block(&rim, trial->mode.block_modes[block], samples);
  add_block(coding->settings, &trial->residual, block, &trial->samples);
  return least_without_mode;
}

static void try_intra_4x4(Contest *contest, const Border *border, const Shortlist *shortlist) {
  Trial *trial = next_trial(contest);
  trial->mode.kind = INTRA_4X4;
  for (int turn = 0; turn < 16; turn++) {
    int block = block_in_turn(turn);
    trial->cost += choose_block_mode(&contest->coding, border, block, shortlist->modes[block], trial);
    if (trial->cost > best_trial(contest)->cost) return;
  }
  trial->residual.luma_pattern = luma_pattern_of(&trial->residual);
  submit(contest);
}

static void try_intra(Contest *contest, const Neighbour above[3], const Shortlist *shortlist) {
  Border borders[3];
  Trial chroma;
  find_borders(above, contest->coding.left, borders);
  start_intra(contest, borders + 1, &chroma);
  if (shortlist->try_16x16) {
    *next_trial(contest) = chroma;
    try_intra_16x16(contest, borders);
  }
  if (shortlist->try_4x4) {
    *next_trial(contest) = chroma;
    try_intra_4x4(contest, borders, shortlist);
  }
}

// Whether the bare samples are better than a trial that has been reconstructed. Its cost is too rough to tell: it is a
// small difference of large errors.
static bool needs_pcm(const Contest *contest, const Trial *trial) {
  if (trial->mode.kind == SKIP || contest->coding.settings->luma.qp > LAST_PCM_QP) return false;
  if (is_clipped(trial->mode.kind, &trial->residual)) return true;
  int bits = macroblock_bits(contest->picture_type, &trial->mode, &trial->residual);
  if (bits < PCM_BITS * 3 / 4) return false;
  Cost error = luma_error(contest, &trial->samples) + chroma_error(contest, &trial->samples);
  return error > (Cost)(PCM_BITS - bits) * contest->coding.bit_cost;
}

void decide(const Settings *settings, const Macroblock *macroblock, const Area *area, const Motion *colocated,
            const Proposal *proposal, const Shortlist *shortlist, const Neighbour above[3], Neighbour *latest,
            Decision *decision) {
  int type = macroblock->place.picture.type;
  Contest contest;
  // With the trellis, an I picture's trials are exactly what the transform stage makes of them.
  contest.coding = (Coding){settings, &macroblock->samples, latest, &above[1], bit_cost(settings, type), type == I_PICTURE};
  contest.picture_type = type;
  contest.area = area;
  contest.around = (Surroundings){&latest->motion, &above[0].motion, &above[1].motion, &above[2].motion, colocated};
  contest.best = 0;
  best_trial(&contest)->cost = INT64_MAX;
  if (type != I_PICTURE) {
    contest.inferred = infer_motion(&contest.around, type);
    prefetch_ahead(area, macroblock->place.column, move_of(&contest.inferred, 0));
    try_proposal(&contest, proposal);
  }
  if (shortlist->try_16x16 || shortlist->try_4x4) try_intra(&contest, above, shortlist);

  Trial *best = best_trial(&contest);
  decision->mode = best->mode;
  decision->prediction = best->samples;
  add_residual(settings, best->mode.kind, &best->residual, &best->samples);
  if (needs_pcm(&contest, best)) {
    decision->mode = best->mode = (Mode){.kind = PCM, .motion.present = true};
    decision->prediction = best->samples = macroblock->samples;
  }
  describe_neighbour(&best->mode, &best->residual, &best->samples, latest);
}
