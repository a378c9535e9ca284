"""Development puzzles whose right programs use each word. Written by fit_solver.py."""

USES = {
    "combine_panels": "split:6.6 number_inked:4.4 gap:4.4 panels:3.9 ruled:3.9 all_equal:3.6 "
    "which_inked:3.3 fold:0.9 ",
    "complete_figure": "all_turns:2.5 both_mirrors:2 rotation:1.5 diagonal:0.8 shift:0.4 ",
    "crop_around": "contents:1 most:1 regions:1 ",
    "crop_inside": "most:1 size:0.6 regions:0.4 holes:0.4 ",
    "crop_to": "most:11.1 least:5.6 size:5.5 blobs:4.5 objects:4.5 colours:4 colour:2.9 "
    "same_colour:2.3 squares:1.3 diagonal_symmetry:1 same_shape:1 symmetric:1 "
    "side_objects:1 regions:0.9 panels:0.7 side_blobs:0.7 same_pattern:0.6 containers:0.4 ",
    "finish_copies": "blobs:2.6 scaled:1.3 turned:1.3 clusters:0.4 upright:0.3 ",
    "let_cells_fall": "side:1.6 ",
    "let_pieces_fall": "objects:0.4 side:0.4 ",
    "line_up": "cell:1 line:1 size:1 blobs:0.6 colours:0.4 ",
    "merge_panels": "rarest:4.6 panels:3.8 blobs:3.2 gap:0.8 ruled:0.6 split:0.6 fold:0.4 ",
    "mosaic_of_turns": "identity:10.5 flip_side_side:3.8 rotate_180:3.7 rotate_quarter:2 ",
    "pack_together": "cell:3.4 panels:2.4 side_objects:1 speck:0.6 blobs:0.6 ",
    "paint": "background:22.9 rarest_ink:9.4 nearest:5.6 region:5.4 nearest_ink:4.3 line_ink:3.8 "
    "commonest_ink:3.4 layer:3.4 ink_beside_nearest:3.4 between_straight:3.2 grid:2.9 "
    "figure:2.9 mirrored_in_line_side:2.2 lesser_inks_stretched:2 best_identity:1.9 "
    "blob:1.7 panel:1.7 twin_pattern:1.6 colour_around:1.5 ink_seen_diagonally:1.5 "
    "side_1:1.3 ink_seen_side:1.2 ink_seen_straight:1.1 dot_beam_axis:1.1 "
    "line_continued:1 line_start:1 figure_tiled:1 ink_in_panel_line:1 input_second_ink:1 "
    "least_inks_stretched:1 side_side_colour:1 earlier_tiled:1 repeating_line:1 "
    "tip_beam_straight:0.9 other_ink_straight:0.9 ink_between_panels:0.9 partner:0.9 "
    "ink_seen_side_side:0.8 repeating_rings:0.8 rarest_beam_straight:0.8 "
    "between_diagonally:0.8 rarest:0.7 change_side:0.7 second_ink:0.6 "
    "ink_in_any_panel:0.6 dot_beam_straight:0.6 line_colour:0.6 speck_beam_straight:0.5 "
    "tip_beam_diagonally:0.5 flanked_straight:0.5 line_rarest_ink:0.4 "
    "other_ink_diagonally:0.4 between_around:0.4 largest:0.4 rarest_beam_axis:0.3 "
    "other_ink:0.3 ",
    "paint trait": "rotate_180:4.3 tiled:2.9 nearest_colour:2.5 like_richest:2.1 colour:1.4 "
    "container_colour:1.3 next_colour:1.3 opposite_colour:1 place_by_size_colour:1 "
    "rotate_quarter:1 smallest_colour:1 mirror_tiled:0.9 same_size_colour:0.8 "
    "touching_colour:0.7 largest_colour:0.7 same_holes_colour:0.6 larger_colour:0.5 "
    "content_colour:0.5 ",
    "placement": "move:19.8 copy:15.3 side:9.7 colour:7.6 copy_behind:7.5 trailing:7 towards:6.9 "
    "beside:4 largest:3.9 trailing_until_blocked:3.9 until_blocked:3.7 by:3.4 "
    "centred_on:3.1 one_step:3 from:2.9 mirrored:2.3 larger_aligned:2.3 "
    "flip_side_side:2.2 onto:2.2 away:2 grid:1.8 larger_of_colour:1.6 side_side:1.5 "
    "mirrored_side:1.4 mirrored_side_side:1.2 nearest:1.2 twin:1.1 corner:1.1 "
    "own_extent:1 own_size:1 level_side:1 rotate_180:0.8 repeated:0.7 repeated_apart:0.7 "
    "bulk:0.5 aligned:0.4 ",
    "plain_grid": "commonest_ink:1.5 rarest_ink:1.5 length:1.1 ink_cells:0.6 commonest_ink_cells:0.4 ",
    "resize_grid": "length:22.3 stretch:9 side_side:6.8 mirror_tile:5.6 inks:3 continue_period:2.9 "
    "tile:2.1 block_colour:1.9 colours:1 extend_edges:1 ",
    "stack_panels": "split:2.3 panels:1.8 gap:1.7 ruled:1.7 fold:0.6 ",
    "step": "resize_grid:29.4 crop_to:16.7 map_colours:13 combine_panels:11.4 "
    "mosaic_of_turns:10.5 turn_grid:9 complete_figure:7.1 fill_by_symmetry:6.6 "
    "crop_to_ink:6.3 merge_panels:4.8 stack_panels:4.7 pack_together:4 hidden_patch:3.4 "
    "plain_grid:3 finish_copies:3 drop_repeated_lines:2 let_cells_fall:1.6 "
    "vote_by_symmetry:1 crop_around:1 crop_inside:1 drop_border:1 line_up:1 one_period:1 "
    "repaired_cells:0.6 let_pieces_fall:0.4 ",
    "test": "colour:54.7 region:30 ink_straight:12.2 blob:11.8 neighbours_straight:8.7 panel:6.9 "
    "side_1:6.9 figure:6.1 nearest:5.5 view_axis:5.3 inks_in_view_axis:4.7 ink_around:4.5 "
    "nearest_side:4.1 nearest_distance:4.1 line_continued:3.3 seen_side:3.1 in_3x3:3.1 "
    "in_2x2:3 best_rotate_180:3 earlier_colour:2.7 line_colours:2.6 "
    "best_flip_side_side:2.6 rarest:2.5 line_ink_cells:2.3 ink_diagonally:2.1 "
    "best_identity:2.1 nearest_off_line:2 line_mod_3:2 ink_seen_side_side:2 ink_axis:2 "
    "inks_in_view_straight:2 neighbours_around:1.9 between_diagonally:1.8 nearest_ink:1.8 "
    "line_mod_2:1.7 layer:1.7 nearest_diagonal:1.6 largest:1.4 nearest_distance_odd:1.4 "
    "mirrored_in_line_side:1.4 line_ink:1.4 all_side:1.4 alike_axis:1.3 "
    "other_ink_around:1.3 neighbours_diagonally:1.2 antidiagonal_side:1.1 side_side_1:1.1 "
    "all_straight:1 side_side_colour:1 between_straight:1 earlier_tiled:1 first_panel:1 "
    "inks_in_view_diagonally:1 least_inks_tiled:1 view_diagonally:1 best_transpose:1 "
    "change_side:0.9 figure_repeated:0.9 run_middles:0.9 line_end:0.9 line_side_mod_2:0.9 "
    "partner:0.9 line_start:0.9 side_3:0.9 other_ink_straight:0.8 ink_beside_nearest:0.8 "
    "corner_beam_straight:0.7 rarest_beam_axis:0.6 longer_run:0.6 grid:0.5 "
    "diagonal_side:0.5 line_rarest_ink:0.4 gap_side_odd:0.4 shorter_run:0.4 "
    "ink_seen_side:0.4 best_rotate_quarter:0.3 ",
    "test trait": "largest:14.9 depth:9.1 smallest:6.5 middle_lines:4.9 size:4.1 colour:3.3 "
    "larger_sizes:2.9 on_diagonal:2.5 line_odd:2.4 flip_side_side:2.3 solid:2.3 "
    "touching:2.3 order_side_odd:2.2 side_side:2.2 holes:2.1 on_border:2.1 size_odd:1.9 "
    "shape:1.7 axis_half:1.6 box_sides:1.5 spans:1.5 most_same_shape:1.3 tallness:1.2 "
    "same_colour:1.2 palette:1.2 order_side:1.2 transpose:1.1 larger_colour:1 "
    "largest_colour:1 place:1 symmetries:1 twin_colour:1 most_ink:1 least_area:1 "
    "square:0.8 tiled:0.7 ink:0.5 containers:0.5 most_off_centre:0.4 least_off_centre:0.4 "
    "largest_of_colour:0.4 smaller_sizes:0.4 turned_shape:0.3 area:0.3 ",
    "turn_grid": "flip_side_side:4 rotate_180:2 transpose:2 rotate_quarter:1 ",
}
