"""The judge of replies: is this the page, or gone, refused, a sign-in, a wall, or a stand-in?

`reply` judges one reply against the copy before it, and `together` settles what that leaves in doubt.
`streaks` tells when refusals may be a ban, `walls` looks at start pages, and `sign_in` at a session.
"""
