"""Development puzzles whose right programs use each word. Written by fit_solver.py."""

USES = {
    "combine_panels": "split:7.7 gap:5.4 number_inked:4.7 which_inked:4 all_equal:3.3 panels:3.2 ruled:3.2 "
    "fold:1.1 ",
    "complete_figure": "all_turns:1.5 rotation:1.5 both_mirrors:1 side_side:1 shift:0.4 ",
    "crop_to": "box:12.3 objects:5.8 colours:5.3 alone:4.6 largest:4.4 blobs:3.9 regions:2.5 "
    "panels:1.9 symmetric:1.4 most_contents:1.3 most_rarest_ink:1.3 smallest:1.3 "
    "inside:1.2 least_same_colour:1.2 side_objects:1.1 around:1 most_same_shape:1 "
    "same_shape:1 touching_colour:1 side_blobs:0.9 most_specks:0.7 largest_of_colour:0.4 "
    "most_ink:0.4 ",
    "finish_copies": "scaled:1.4 turned:1.4 ",
    "let_cells_fall": "side:2 ",
    "line_up": "size:2 as_found:1 blobs:1 cell:1 colours:1 line:1 ring:1 ",
    "merge_panels": "rarest:5.7 panels:5.2 blobs:3.3 split:2.4 gap:2.3 ruled:1.9 fold:1 ",
    "mosaic_of_turns": "identity:13.1 flip_side_side:6.2 rotate_180:5.2 rotate_quarter:2 ",
    "pack_together": "cell:3.3 panels:2.4 side_objects:1 speck:0.7 blobs:0.6 ",
    "paint": "background:22.9 rarest_ink:9.4 nearest:5.6 region:5.4 nearest_ink:4.3 line_ink:3.8 "
    "commonest_ink:3.4 ink_beside_nearest:3.4 layer:3.4 between_straight:3.2 figure:2.9 "
    "grid:2.9 mirrored_in_line_side:2.2 lesser_inks_stretched:2 best_identity:1.9 "
    "blob:1.7 panel:1.7 colour_around:1.5 ink_seen_diagonally:1.5 side_1:1.3 "
    "ink_seen_side:1.2 dot_beam_axis:1.1 ink_seen_straight:1.1 earlier_tiled:1 "
    "figure_tiled:1 ink_in_panel_line:1 input_second_ink:1 least_inks_stretched:1 "
    "line_continued:1 line_start:1 side_side_colour:1 ink_between_panels:0.9 "
    "other_ink_straight:0.9 partner:0.9 between_diagonally:0.8 ink_seen_side_side:0.8 "
    "rarest_beam_straight:0.8 change_side:0.7 rarest:0.7 dot_beam_straight:0.6 "
    "ink_in_any_panel:0.6 line_colour:0.6 second_ink:0.6 speck_beam_straight:0.5 "
    "between_around:0.4 largest:0.4 line_rarest_ink:0.4 other_ink_diagonally:0.4 "
    "rarest_beam_axis:0.3 ",
    "paint trait": "rotate_180:4.3 tiled:2.9 nearest_colour:2.5 richest_stretched:2.1 colour:1.4 "
    "container_colour:1.3 next_colour:1.3 opposite_colour:1 place_by_size_colour:1 "
    "rotate_quarter:1 smallest_colour:1 mirror_tiled:0.9 same_size_colour:0.8 "
    "largest_colour:0.7 touching_colour:0.7 same_holes_colour:0.6 content_colour:0.5 "
    "larger_colour:0.5 ",
    "placement": "move:19.8 copy:15.3 side:9.7 colour:7.6 copy_behind:7.5 trailing:7 towards:6.9 "
    "beside:4 largest:3.9 trailing_until_blocked:3.9 until_blocked:3.7 centred_on:3.1 "
    "one_step:3 from:2.9 larger_aligned:2.3 mirrored:2.3 flip_side_side:2.2 onto:2.2 "
    "away:2 grid:1.8 larger_of_colour:1.6 side_side:1.5 mirrored_side:1.4 "
    "mirrored_side_side:1.2 nearest:1.2 corner:1.1 twin:1.1 level_side:1 own_extent:1 "
    "own_size:1 rotate_180:0.8 repeated:0.7 repeated_apart:0.7 bulk:0.5 aligned:0.4 ",
    "resize_grid": "length:23.6 stretch:10 side_side:6.9 mirror_tile:4.2 inks:3 continue_period:2.9 "
    "tile:1.9 block_colour:1.8 commonest_ink:1.4 colours:1 ink_cells:1 objects:1 "
    "middle:0.8 rarest_ink:0.4 ",
    "step": "resize_grid:30.6 crop_to:19.1 map_colours:14.2 mosaic_of_turns:13.1 "
    "combine_panels:12 turn_grid:9.4 merge_panels:8.7 crop_to_ink:6.1 "
    "fill_by_symmetry:5.6 complete_figure:5.4 hidden_patch:4 pack_together:4 "
    "finish_copies:3 drop_repeated_lines:2 let_cells_fall:2 line_up:2 one_period:1 "
    "vote_by_symmetry:1 ",
    "test": "colour:54.7 region:30 ink_straight:12.2 blob:11.8 neighbours_straight:8.7 panel:6.9 "
    "side_1:6.9 figure:6.1 nearest:5.5 view_axis:5.3 inks_in_view_axis:4.7 ink_around:4.5 "
    "nearest_distance:4.1 nearest_side:4.1 line_continued:3.3 in_3x3:3.1 seen_side:3.1 "
    "best_rotate_180:3 in_2x2:3 earlier_stretched:2.7 best_flip_side_side:2.6 "
    "line_colours:2.6 rarest:2.5 line_ink_cells:2.3 best_identity:2.1 ink_diagonally:2.1 "
    "ink_axis:2 ink_seen_side_side:2 inks_in_view_straight:2 line_mod_3:2 "
    "nearest_off_line:2 neighbours_around:1.9 between_diagonally:1.8 nearest_ink:1.8 "
    "layer:1.7 line_mod_2:1.7 nearest_diagonal:1.6 all_side:1.4 largest:1.4 line_ink:1.4 "
    "mirrored_in_line_side:1.4 nearest_distance_odd:1.4 alike_axis:1.3 "
    "other_ink_around:1.3 neighbours_diagonally:1.2 antidiagonal_side:1.1 side_side_1:1.1 "
    "all_straight:1 best_transpose:1 between_straight:1 earlier_tiled:1 first_panel:1 "
    "inks_in_view_diagonally:1 least_inks_tiled:1 side_side_colour:1 view_diagonally:1 "
    "change_side:0.9 line_end:0.9 line_side_mod_2:0.9 line_start:0.9 partner:0.9 "
    "run_middles:0.9 side_3:0.9 ink_beside_nearest:0.8 other_ink_straight:0.8 "
    "longer_run:0.6 rarest_beam_axis:0.6 diagonal_side:0.5 grid:0.5 gap_side_odd:0.4 "
    "ink_seen_side:0.4 line_rarest_ink:0.4 shorter_run:0.4 best_rotate_quarter:0.3 ",
    "test trait": "largest:14.9 depth:9.1 smallest:6.5 middle_lines:4.9 size:4.1 colour:3.3 "
    "larger_sizes:2.9 on_diagonal:2.5 line_odd:2.4 flip_side_side:2.3 solid:2.3 "
    "touching:2.3 order_side_odd:2.2 side_side:2.2 holes:2.1 on_border:2.1 size_odd:1.9 "
    "shape:1.7 axis_half:1.6 box_sides:1.5 spans:1.5 most_same_shape:1.3 order_side:1.2 "
    "palette:1.2 same_colour:1.2 tallness:1.2 transpose:1.1 larger_colour:1 "
    "largest_colour:1 least_area:1 most_ink:1 place:1 symmetries:1 twin_colour:1 "
    "square:0.8 tiled:0.7 containers:0.5 ink:0.5 largest_of_colour:0.4 "
    "least_off_centre:0.4 most_off_centre:0.4 smaller_sizes:0.4 area:0.3 turned_shape:0.3 ",
    "turn_grid": "flip_side_side:3.4 transpose:3 rotate_180:2 rotate_quarter:1 ",
}
