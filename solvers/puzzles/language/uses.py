"""Development puzzles whose right programs use each word. Written by fit_solver.py."""

USES = {
    "combine_panels": "all_equal:8 panels:7 ruled:7 split:5 number_inked:3 gap:1 which_inked:1 ",
    "complete_figure": "rotation:2 all_turns:1 both_mirrors:1 ",
    "copy_onto_pieces": "as_it_is:1 blobs:1 largest:1 others:1 ",
    "crop_inside": "most:3 blobs:2 size:2 holes:1 objects:1 ",
    "crop_to": "most:16 size:10 blobs:9 objects:7 colours:6 least:6 colour:3 diagonal_symmetry:1 "
    "holes:1 panels:1 same_colour:1 same_pattern:1 same_shape:1 specks:1 squares:1 "
    "symmetric:1 ",
    "finish_copies": "blobs:3 scaled:1 turned:1 upright:1 ",
    "let_cells_fall": "side:2 ",
    "line_up": "blobs:1 cell:1 line:1 size:1 ",
    "mosaic_of_turns": "identity:7 rotate_180:3 flip_side_side:2 rotate_quarter:2 ",
    "pack_together": "cell:4 panels:2 blobs:1 side_objects:1 ",
    "paint": "background:30 rarest_ink:9 region:9 grid:7 blob:6 nearest_ink:6 commonest_ink:5 "
    "figure:5 between_straight:4 ink_seen_side_side:4 line_ink:4 earlier_tiled:3 "
    "ink_beside_nearest:3 ink_seen_side:3 lesser_inks_stretched:3 between_diagonally:2 "
    "flanked_straight:2 ink_seen_diagonally:2 ink_seen_straight:2 input_commonest_ink:2 "
    "largest:2 least_inks_stretched:2 mirrored_in_line_side:2 nearest:2 "
    "other_ink_straight:2 panel:2 partner:2 partner_side:2 rarest:2 seen_up:2 side_1:2 "
    "tip_beam_diagonally:2 best_identity:1 best_rotate_180:1 change_side:1 "
    "colour_around:1 dot_beam_axis:1 dot_beam_straight:1 figure_stretched:1 "
    "figure_tiled:1 ink_between_panels:1 ink_in_any_panel:1 input_rarest_ink:1 "
    "inward_speck_beam_straight:1 layer:1 line_colour:1 line_continued:1 "
    "outward_speck_beam_diagonally:1 outward_speck_beam_straight:1 repeating_diagonals:1 "
    "repeating_line:1 repeating_rings:1 tip_beam_straight:1 twin_pattern:1 ",
    "paint trait": "colour:5 flip_side_side:3 rotate_180:3 tiled:3 transpose:3 like_richest:2 "
    "nearest_colour:2 content_colour:1 largest_colour:1 same_holes_colour:1 "
    "same_size_colour:1 smallest_colour:1 speck_colour:1 touching_colour:1 ",
    "placement": "move:10 side:6 towards:5 copy:4 until_blocked:4 by:3 copy_behind:3 away:2 colour:2 "
    "from:2 largest:2 nearest:2 to_edge:2 trailing:2 one_step:1 ",
    "plain_grid": "length:3 commonest_ink:2 ink_cells:1 rarest_ink:1 ",
    "resize_grid": "length:34 stretch:11 mirror_tile:7 side_side:7 tile:7 inks:4 continue_period:2 "
    "blobs:1 block_colour:1 extend_edges:1 middle:1 objects:1 ",
    "stack_panels": "panels:3 ruled:3 fold:1 gap:1 split:1 ",
    "step": "x:91.8 resize_grid:37 crop_to:22 map_colours:17 combine_panels:12 turn_grid:10 "
    "mosaic_of_turns:7 crop_to_ink:6 stack_panels:5 complete_figure:4 hidden_patch:4 "
    "pack_together:4 crop_inside:3 drop_repeated_lines:3 fill_by_symmetry:3 "
    "finish_copies:3 plain_grid:3 let_cells_fall:2 merge_panels:2 copy_onto_pieces:1 "
    "drop_ruled_lines:1 line_up:1 one_period:1 superimpose:1 vote_by_symmetry:1 ",
    "superimpose": "colours:1 ",
    "test": "colour:66 region:35 blob:22 figure:9 grid:9 panel:9 ink_straight:8 "
    "neighbours_straight:8 side_1:7 largest:6 nearest:6 rarest:6 seen_up:6 "
    "inks_in_view_axis:5 seen_side:5 earlier_colour:4 ink_around:4 view_axis:4 "
    "all_straight:3 in_2x2:3 ink_diagonally:3 neighbours_around:3 "
    "seen_side_side_largest:3 best_flip_side_side:2 best_rotate_180:2 "
    "between_diagonally:2 in_largest_rectangle:2 line_colours:2 line_continued:2 "
    "line_ink:2 nearest_diagonal:2 nearest_distance:2 nearest_ink:2 nearest_side:2 "
    "object:2 side_3:2 alike_around:1 alike_axis:1 all_side:1 antidiagonal_side:1 "
    "background:1 best_identity:1 best_rotate_quarter:1 between_straight:1 change_side:1 "
    "corner_beam_straight:1 diagonal_mod_2:1 diagonal_side:1 earlier_tiled:1 "
    "figure_stretched:1 first_panel:1 flanks_straight:1 gap_side_odd:1 in_3x3:1 "
    "ink_axis:1 ink_seen_side:1 ink_seen_side_side:1 inks_in_view_diagonally:1 "
    "input_stretched:1 largest_blob_stretched:1 layer:1 line_end:1 line_ink_cells:1 "
    "line_mod_2:1 line_mod_3:1 line_most_inked:1 line_start:1 mirrored_in_line_side:1 "
    "nearer_side_than_side:1 nearest_distance_odd:1 nearest_off_line:1 nearest_steps:1 "
    "nearest_steps_odd:1 neighbours_diagonally:1 other_ink_straight:1 "
    "outward_speck_beam_diagonally:1 rarest_beam_axis:1 side_side_2:1 "
    "tip_beam_diagonally:1 view_diagonally:1 view_straight:1 within_half_length:1 ",
    "test trait": "largest:17 colour:12 smallest:11 axis_half:5 depth:5 middle_lines:5 shape:5 "
    "touching:5 spans:4 size:3 solid:3 area:2 box_sides:2 containers:2 flip_side_side:2 "
    "holes:2 larger_sizes:2 least_side:2 most_ink:2 on_border:2 on_diagonal:2 palette:2 "
    "reverse_order_side_odd:2 rotate_180:2 size_odd:2 container_colour:1 "
    "largest_of_colour:1 least_area:1 line:1 line_odd:1 line_side:1 most_same_shape:1 "
    "order_side_odd:1 same_colour:1 same_shape:1 square:1 symmetric:1 symmetries:1 "
    "tallness:1 tiled:1 ",
    "turn_grid": "flip_side_side:4 transpose:3 rotate_180:2 rotate_quarter:1 ",
}
